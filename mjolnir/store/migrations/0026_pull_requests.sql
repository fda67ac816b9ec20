-- When one is merged or closed, `landings` gets a row too, for the cost of each landed change.
CREATE TABLE pull_requests (
    id TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    repository_url TEXT NOT NULL,
    repository TEXT NOT NULL,
    remote TEXT NOT NULL,
    branch TEXT NOT NULL,
    base TEXT NOT NULL,
    merge INTEGER NOT NULL,
    squash INTEGER NOT NULL,
    max_rounds INTEGER NOT NULL,
    created_at_ms INTEGER NOT NULL,
    closes TEXT,
    title TEXT,
    body TEXT,
    sent TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT,
    is_held INTEGER NOT NULL,
    outage TEXT,
    number INTEGER,
    url TEXT,
    pushed TEXT,
    rounds INTEGER NOT NULL,
    told TEXT NOT NULL,
    request TEXT,
    to_merge TEXT NOT NULL,
    merge_commit TEXT,
    ended_at_ms INTEGER,
    revision INTEGER NOT NULL
);
CREATE INDEX pull_requests_by_session ON pull_requests (session_id);

-- The issues that a label has queued, so that removing a task does not bring it back.
CREATE TABLE labelled_issues (url TEXT PRIMARY KEY ON CONFLICT IGNORE);
