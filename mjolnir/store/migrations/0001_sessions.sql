CREATE TABLE workspaces (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    identity TEXT NOT NULL UNIQUE,
    created_at_ms INTEGER NOT NULL,
    last_opened_at_ms INTEGER NOT NULL
);

-- A project directory that was given without a bundle becomes one.
CREATE TABLE directory_bundles (
    id TEXT PRIMARY KEY,
    directory TEXT NOT NULL UNIQUE
);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces,
    title TEXT NOT NULL,
    profile_id TEXT NOT NULL,
    harness_kind TEXT NOT NULL,
    target_id TEXT NOT NULL,
    bundle_id TEXT NOT NULL,
    project TEXT NOT NULL,
    start TEXT NOT NULL,
    phase TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    updated_at_ms INTEGER NOT NULL,
    -- Several sessions may work in one environment. One of them owns it.
    environment_id TEXT REFERENCES environments,
    epoch INTEGER NOT NULL,
    first_prompt TEXT,
    checkpoint TEXT,
    resources TEXT NOT NULL,
    upgrade TEXT,
    error TEXT,
    project_key TEXT NOT NULL
);
CREATE INDEX sessions_by_project ON sessions (project_key);
CREATE INDEX sessions_by_workspace ON sessions (workspace_id);
CREATE INDEX sessions_by_environment ON sessions (environment_id);

CREATE TABLE environments (
    id TEXT PRIMARY KEY,
    -- No cascade: a session cannot be forgotten while something of it is left on a target.
    owner_id TEXT NOT NULL REFERENCES sessions,
    target_id TEXT NOT NULL,
    site TEXT NOT NULL,
    directory TEXT NOT NULL,
    workers_directory TEXT NOT NULL,
    checkout TEXT
);
CREATE INDEX environments_by_owner ON environments (owner_id);

-- Unfinished lifecycle operations. A session's run in the order of their rows.
CREATE TABLE operations (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind TEXT NOT NULL,
    parameters TEXT NOT NULL,
    step TEXT,
    failure TEXT
);

-- From here on, everything but the daemon's own events is projected from a worker's journal.

CREATE TABLE conversations (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    conversation TEXT NOT NULL
);

CREATE TABLE commands (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    command_id TEXT NOT NULL,
    ordinal INTEGER NOT NULL,
    digest TEXT NOT NULL,
    command TEXT NOT NULL,
    -- The journal record that ended it.
    ending TEXT,
    PRIMARY KEY (session_id, command_id),
    UNIQUE (session_id, ordinal)
);

CREATE TABLE turns (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    accepted_ordinal INTEGER NOT NULL,
    completed_ordinal INTEGER NOT NULL,
    is_metered INTEGER NOT NULL,
    turn TEXT NOT NULL,
    PRIMARY KEY (session_id, accepted_ordinal)
);
CREATE INDEX metered_turns ON turns (session_id, completed_ordinal) WHERE is_metered;

CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    stable_id TEXT NOT NULL,
    role TEXT NOT NULL,
    position INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    streaming INTEGER NOT NULL,
    created_at_ms INTEGER NOT NULL,
    last_changed_at_ms INTEGER NOT NULL,
    UNIQUE (session_id, stable_id)
);
CREATE INDEX items_by_position ON items (session_id, position, stable_id);
CREATE INDEX items_by_role ON items (session_id, role, seq);

-- An item's content. It grows by new rows, so a long message is never written twice.
CREATE TABLE parts (
    item_id INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    ordinal INTEGER NOT NULL,
    text TEXT NOT NULL,
    fields TEXT,
    PRIMARY KEY (item_id, ordinal)
);

CREATE TABLE events (
    -- AUTOINCREMENT: a sequence number is not reused when its session is forgotten.
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    recorded_at_ms INTEGER NOT NULL,
    type TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_session ON events (session_id, seq);
