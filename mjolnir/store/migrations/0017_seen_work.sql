-- The last journal record whose work a person has looked at or taken.
ALTER TABLE sessions ADD COLUMN seen_ordinal INTEGER NOT NULL DEFAULT 0;

-- What was put away before this was kept is no news.
UPDATE sessions SET seen_ordinal = coalesce(json_extract(checkpoint, '$.frontier'), 0)
WHERE phase = 'suspended' AND json_valid(checkpoint);
