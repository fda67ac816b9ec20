ALTER TABLE sessions ADD COLUMN lost_work TEXT;
ALTER TABLE sessions ADD COLUMN unpublished_work TEXT;

-- Prompts that were accepted and never reached the agent, until they are sent again or discarded.
CREATE TABLE unsent_prompts (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL,
    text TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (session_id, id) ON CONFLICT IGNORE
);

-- The answer to each request that made a session, for when it is repeated. It outlives the session.
CREATE TABLE creations (
    command_id TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    session_id TEXT NOT NULL,
    answer TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL
);
CREATE INDEX creations_by_age ON creations (created_at_ms);

-- The agents' own ids of conversations that were forgotten. Their transcripts may still be read.
CREATE TABLE forgotten_conversations (native_id TEXT PRIMARY KEY ON CONFLICT IGNORE);
CREATE TRIGGER no_bookmark_of_the_forgotten BEFORE INSERT ON bookmarks
WHEN EXISTS (
    SELECT 1 FROM forgotten_conversations WHERE instr(NEW.session_id || NEW.bookmark, native_id)
)
BEGIN
    SELECT RAISE(IGNORE);
END;
