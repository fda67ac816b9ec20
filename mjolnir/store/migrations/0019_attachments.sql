-- Files that went with a prompt or a message, and images that came from the agent.
CREATE TABLE attachments (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    is_for_agent INTEGER NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (session_id, id)
);

-- Each of these lists attachments as JSON, without their content.
ALTER TABLE sessions ADD COLUMN first_attachments TEXT;
ALTER TABLE unsent_prompts ADD COLUMN attachments TEXT;
ALTER TABLE parts ADD COLUMN attachments TEXT;

CREATE TABLE slash_commands (
    session_id TEXT PRIMARY KEY ON CONFLICT REPLACE REFERENCES sessions ON DELETE CASCADE,
    commands TEXT NOT NULL
);
