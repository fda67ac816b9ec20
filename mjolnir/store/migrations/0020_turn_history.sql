-- What a turn can be rewound to, and the snapshot of the files after it. The files themselves are
-- in the worker's directory. `position` is that of the turn's start.
CREATE TABLE turn_history (
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    position INTEGER NOT NULL,
    before TEXT NOT NULL,
    after TEXT NOT NULL,
    changed TEXT NOT NULL,
    PRIMARY KEY (session_id, position)
) WITHOUT ROWID;
