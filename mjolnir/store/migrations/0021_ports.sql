-- The PORT that each session was given.
CREATE TABLE session_ports (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    port INTEGER NOT NULL UNIQUE
);

-- The address at which one of a session's ports can be opened. Its token is a secret.
CREATE TABLE previews (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    port INTEGER NOT NULL,
    token TEXT NOT NULL,
    local_port INTEGER NOT NULL,
    remote_port INTEGER NOT NULL,
    PRIMARY KEY (session_id, port) ON CONFLICT REPLACE
);
