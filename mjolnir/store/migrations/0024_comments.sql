-- A person's comments on a session's changes. `command_id` is set before they are sent as a prompt.
-- They have been sent once `commands` has that id.
CREATE TABLE comments (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL,
    comment TEXT NOT NULL,
    command_id TEXT,
    PRIMARY KEY (session_id, id)
);

-- A file's patch as it was when the person marked it. `turn_id` is 0 for all turns together.
CREATE TABLE seen_files (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn_id INTEGER NOT NULL,
    path TEXT NOT NULL,
    version TEXT NOT NULL,
    patch TEXT NOT NULL,
    PRIMARY KEY (session_id, turn_id, path)
);
