-- How far the watcher has read each listing, which its URL names.
CREATE TABLE github_cursors (
    id TEXT PRIMARY KEY ON CONFLICT REPLACE,
    newest INTEGER NOT NULL,
    etag TEXT
);
