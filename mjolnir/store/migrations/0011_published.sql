-- The checkpoint of a session that was put away holding nothing that a remote lacks.
CREATE TABLE published_checkpoints (
    session_id TEXT PRIMARY KEY ON CONFLICT REPLACE REFERENCES sessions ON DELETE CASCADE,
    file TEXT NOT NULL
);
