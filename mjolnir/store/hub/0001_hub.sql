CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    workspace TEXT NOT NULL,
    created_at INTEGER NOT NULL
);

-- Who may publish under a daemon id. `id` is the workspace, a slash and that id.
CREATE TABLE claims (
    id TEXT PRIMARY KEY,
    proof TEXT NOT NULL,
    token_id TEXT REFERENCES tokens (id) ON DELETE CASCADE
);

-- `audience` is the workspace.
CREATE TABLE push_subscriptions (
    id TEXT PRIMARY KEY,
    audience TEXT NOT NULL,
    owner TEXT NOT NULL REFERENCES tokens (id) ON DELETE CASCADE,
    endpoint TEXT NOT NULL,
    p256dh TEXT NOT NULL,
    auth TEXT NOT NULL,
    created_at INTEGER NOT NULL
);

CREATE TABLE marks (
    subject TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    turns INTEGER NOT NULL,
    detail TEXT NOT NULL,
    at INTEGER NOT NULL
);
CREATE INDEX marks_by_age ON marks (at);
