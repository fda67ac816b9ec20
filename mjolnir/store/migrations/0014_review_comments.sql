-- A review's comments are numbered when drafted, so the highest id does not say which were read.
ALTER TABLE github_cursors ADD COLUMN seen TEXT;
UPDATE github_cursors SET id = replace(id, 'sort=created', 'sort=updated'), etag = NULL
WHERE id LIKE '%/pulls/comments?%';
