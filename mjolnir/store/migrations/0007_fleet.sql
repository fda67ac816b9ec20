-- The latest reading of each account's quota.
CREATE TABLE quota_readings (
    account TEXT PRIMARY KEY,
    reading TEXT NOT NULL
);

-- What a workspace may spend in a day. A session's budget is one of its options.
CREATE TABLE workspace_budgets (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces ON DELETE CASCADE,
    usd REAL,
    tokens INTEGER
);
