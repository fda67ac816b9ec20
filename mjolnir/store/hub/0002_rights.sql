-- What a token may do. One that has neither right takes the first that it uses.
ALTER TABLE tokens ADD COLUMN can_read INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN can_publish INTEGER NOT NULL DEFAULT 0;

UPDATE tokens SET
    can_read = id IN (SELECT owner FROM push_subscriptions),
    can_publish = id IN (SELECT token_id FROM claims WHERE token_id IS NOT NULL);

-- What a daemon was last called, and when it left. `left_at` is NULL while it is connected.
ALTER TABLE claims ADD COLUMN label TEXT;
ALTER TABLE claims ADD COLUMN left_at INTEGER;
