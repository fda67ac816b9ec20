-- Times here are Unix seconds.

-- How far each transcript has been read, and what it added up to.
CREATE TABLE bookmarks (
    adapter TEXT NOT NULL,
    session_id TEXT NOT NULL,
    format INTEGER NOT NULL,
    saved_at REAL NOT NULL,
    -- These three make up its project's baseline for cache bloat.
    project TEXT NOT NULL,
    cache_writes_per_turn REAL,
    agent_version TEXT,
    bookmark TEXT NOT NULL,
    PRIMARY KEY (adapter, session_id)
);
CREATE INDEX bookmarks_by_project ON bookmarks (adapter, project);
CREATE INDEX bookmarks_by_age ON bookmarks (saved_at);

-- Every session that the monitor has shown, managed ones too, as it last was.
CREATE TABLE observed_sessions (
    session_id TEXT PRIMARY KEY,
    adapter TEXT NOT NULL,
    is_managed INTEGER NOT NULL,
    is_subagent INTEGER NOT NULL,
    project TEXT NOT NULL,
    branch TEXT NOT NULL,
    cwd TEXT NOT NULL,
    -- HEAD when it last became ready, or empty.
    head_commit TEXT NOT NULL,
    seen_at REAL NOT NULL
);

-- A session's time in one state. `ended_at` is null while that lasts.
CREATE TABLE state_stretches (
    session_id TEXT NOT NULL REFERENCES observed_sessions,
    state TEXT NOT NULL,
    started_at REAL NOT NULL,
    ended_at REAL
);
CREATE INDEX state_stretches_by_end ON state_stretches (ended_at, session_id);

-- Unbroken work. `ended_at` is null while it goes on.
CREATE TABLE autonomy_spans (
    session_id TEXT NOT NULL REFERENCES observed_sessions,
    started_at INTEGER NOT NULL,
    ended_at INTEGER,
    start_is_lower_bound INTEGER NOT NULL,
    PRIMARY KEY (session_id, started_at)
);
CREATE INDEX autonomy_spans_by_end ON autonomy_spans (ended_at);

-- The names that agents have given to managed sessions' conversations.
CREATE TABLE managed_conversations (native_id TEXT PRIMARY KEY);
