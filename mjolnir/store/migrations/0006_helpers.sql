ALTER TABLE sessions ADD COLUMN options TEXT NOT NULL DEFAULT '{}';
-- No cascade: a helper is destroyed as any session is, before its parent.
ALTER TABLE sessions ADD COLUMN parent_id TEXT REFERENCES sessions;
ALTER TABLE sessions ADD COLUMN helper TEXT;
ALTER TABLE sessions ADD COLUMN report TEXT;
CREATE INDEX sessions_by_parent ON sessions (parent_id);

-- Mail that its session's worker has not yet accepted.
CREATE TABLE letters (
    id TEXT PRIMARY KEY ON CONFLICT IGNORE,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text TEXT NOT NULL,
    wake INTEGER NOT NULL
);
CREATE INDEX letters_by_session ON letters (session_id);

-- The profiles whose new sessions get an oracle unless they say otherwise.
CREATE TABLE oracle_profiles (profile_id TEXT PRIMARY KEY ON CONFLICT IGNORE);
