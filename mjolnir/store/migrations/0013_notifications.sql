-- One row. `seed` is a digest of what the environment proposed when the row was last written.
CREATE TABLE publishing (
    daemon_id TEXT NOT NULL,
    daemon_key TEXT NOT NULL,
    destination TEXT,
    seed TEXT NOT NULL
);

-- Signing a browser out ends its notifications. One made with the API token has no owner.
CREATE TABLE push_subscriptions (
    id TEXT PRIMARY KEY,
    audience TEXT NOT NULL,
    owner TEXT REFERENCES browsers (id) ON DELETE CASCADE,
    endpoint TEXT NOT NULL,
    p256dh TEXT NOT NULL,
    auth TEXT NOT NULL,
    created_at INTEGER NOT NULL
);

-- The state in which each session was last weighed for a notification.
CREATE TABLE marks (
    subject TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    turns INTEGER NOT NULL,
    detail TEXT NOT NULL,
    at INTEGER NOT NULL
);
CREATE INDEX marks_by_age ON marks (at);
