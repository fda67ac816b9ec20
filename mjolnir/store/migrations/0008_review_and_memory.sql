-- The latest review of each session.
CREATE TABLE reviews (
    id TEXT NOT NULL UNIQUE,
    session_id TEXT PRIMARY KEY ON CONFLICT REPLACE REFERENCES sessions ON DELETE CASCADE,
    changes TEXT NOT NULL,
    seats TEXT NOT NULL,
    note TEXT,
    verdict TEXT,
    overrides TEXT NOT NULL
);

-- The sessions whose worker was last started with the pre-push gate.
CREATE TABLE gated_sessions (
    session_id TEXT PRIMARY KEY ON CONFLICT IGNORE REFERENCES sessions ON DELETE CASCADE
);

-- Each document of a project's memory as a session last saw it: the base of its next edit.
CREATE TABLE memory_replicas (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    path TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session_id, path)
);

-- The answer to each tool call that changed a memory, for when a new daemon is sent it again.
CREATE TABLE memory_edits (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    call_id TEXT NOT NULL,
    answer TEXT NOT NULL,
    PRIMARY KEY (session_id, call_id)
);
