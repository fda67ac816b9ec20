ALTER TABLE sessions ADD COLUMN before_sync TEXT;
ALTER TABLE sessions ADD COLUMN landed TEXT;

-- The landing queues, in the order of their rows. A row outlives its session, for the cost of each
-- landed change.
CREATE TABLE landings (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL,
    repository TEXT NOT NULL,
    machine_id TEXT,
    branch TEXT NOT NULL,
    check_command TEXT NOT NULL,
    setup_command TEXT,
    timeout_secs INTEGER NOT NULL,
    squash INTEGER NOT NULL,
    push INTEGER NOT NULL,
    max_rounds INTEGER NOT NULL,
    profile_id TEXT NOT NULL,
    model TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    state TEXT NOT NULL,
    rounds INTEGER NOT NULL,
    reason TEXT,
    output TEXT,
    candidate TEXT,
    ended_at_ms INTEGER,
    revision INTEGER NOT NULL
);
CREATE INDEX landings_by_session ON landings (session_id);
CREATE INDEX landings_by_end ON landings (ended_at_ms);
