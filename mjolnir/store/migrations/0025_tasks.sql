CREATE TABLE tasks (
    id TEXT PRIMARY KEY,
    position INTEGER NOT NULL,
    spec TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    source_key TEXT UNIQUE,
    schedule_id TEXT,
    due_ms INTEGER,
    run TEXT,
    failed_launches INTEGER NOT NULL,
    reason TEXT,
    output TEXT,
    ended_at_ms INTEGER
);

CREATE TABLE task_files (
    files_id TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    content BLOB NOT NULL
);
CREATE INDEX task_files_by_id ON task_files (files_id);

CREATE TABLE backlog (is_paused INTEGER NOT NULL);
INSERT INTO backlog VALUES (0);
