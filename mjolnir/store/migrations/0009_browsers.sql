-- A viewer cookie works only while its browser has a row here.
CREATE TABLE browsers (
    id TEXT PRIMARY KEY,
    key_id TEXT NOT NULL,
    user_agent TEXT NOT NULL,
    address TEXT NOT NULL,
    signed_in_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
);
