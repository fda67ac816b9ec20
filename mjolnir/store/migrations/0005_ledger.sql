-- Nothing here refers to `sessions`: the ledger outlives them. Times are Unix milliseconds, and
-- costs are billionths of a dollar.

-- Who spent. A sub-agent's `root` is the conversation that it descends from.
CREATE TABLE ledger_accounts (
    id INTEGER PRIMARY KEY,
    agent TEXT NOT NULL,
    conversation TEXT NOT NULL,
    directory TEXT NOT NULL,
    branch TEXT NOT NULL,
    model TEXT NOT NULL,
    provider TEXT NOT NULL,
    project TEXT NOT NULL,
    root TEXT NOT NULL,
    -- The managed session, if it is one's.
    owner TEXT,
    session TEXT AS (coalesce(owner, root)),
    is_managed INTEGER AS (owner IS NOT NULL),
    -- As `ledger_claims` spells it. Gemini names a transcript by eight digits of its id.
    native TEXT AS (iif(agent = 'gemini-cli', substr(root, -8), root)),
    UNIQUE (agent, conversation, directory, branch, model)
);
CREATE INDEX ledger_accounts_by_native ON ledger_accounts (native);
CREATE INDEX ledger_accounts_by_owner ON ledger_accounts (owner) WHERE owner IS NOT NULL;

-- One model response, or the part of a managed turn that no transcript has shown.
CREATE TABLE ledger_entries (
    key TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    account INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    -- A part of `cache_write`.
    cache_write_1h INTEGER NOT NULL,
    reported_cost INTEGER,
    input_cost INTEGER NOT NULL,
    output_cost INTEGER NOT NULL,
    cache_read_cost INTEGER NOT NULL,
    cache_write_cost INTEGER NOT NULL,
    unpriced_tokens INTEGER NOT NULL
);
CREATE INDEX ledger_entries_by_time ON ledger_entries (at);

-- Sums of entries. Every time zone's days and hours begin on a quarter of an hour.
CREATE TABLE ledger_quarters (
    at INTEGER NOT NULL,
    account INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    input_cost INTEGER NOT NULL,
    output_cost INTEGER NOT NULL,
    cache_read_cost INTEGER NOT NULL,
    cache_write_cost INTEGER NOT NULL,
    unpriced_tokens INTEGER NOT NULL,
    PRIMARY KEY (at, account)
) WITHOUT ROWID;
CREATE INDEX ledger_quarters_by_account ON ledger_quarters (account);

-- Sums of quarters, by the daemon's own days. Their number does not grow with that of sessions.
CREATE TABLE ledger_days (
    at INTEGER NOT NULL,
    project TEXT NOT NULL,
    branch TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    is_managed INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    input_cost INTEGER NOT NULL,
    output_cost INTEGER NOT NULL,
    cache_read_cost INTEGER NOT NULL,
    cache_write_cost INTEGER NOT NULL,
    unpriced_tokens INTEGER NOT NULL,
    PRIMARY KEY (at, project, branch, provider, model, is_managed)
) WITHOUT ROWID;

-- The prices and the time zone that the figures above were made with.
CREATE TABLE ledger_basis (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE ledger_sessions (
    id TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL,
    project TEXT NOT NULL,
    directory TEXT NOT NULL,
    branch TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    is_fork INTEGER NOT NULL
);
CREATE INDEX ledger_sessions_by_workspace ON ledger_sessions (workspace_id);

-- An agent's own conversation, and the managed session that runs it.
CREATE TABLE ledger_claims (
    native TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES ledger_sessions,
    is_settled INTEGER NOT NULL
);
CREATE INDEX unsettled_claims ON ledger_claims (native) WHERE NOT is_settled;

CREATE TABLE ledger_turns (
    session_id TEXT NOT NULL REFERENCES ledger_sessions,
    ordinal INTEGER NOT NULL,
    native TEXT NOT NULL,
    began INTEGER NOT NULL,
    ended INTEGER NOT NULL,
    report TEXT NOT NULL,
    is_settled INTEGER NOT NULL,
    PRIMARY KEY (session_id, ordinal)
);
CREATE INDEX ledger_turns_by_native ON ledger_turns (native, ended);
CREATE INDEX unsettled_turns ON ledger_turns (ended) WHERE NOT is_settled;

-- The transcripts that have been read whole, as they were then.
CREATE TABLE ledger_sources (
    path TEXT PRIMARY KEY,
    stamp TEXT NOT NULL
);

-- Commits that a session came to rest on, and that were later reverted.
CREATE TABLE ledger_reverts (head TEXT PRIMARY KEY);
