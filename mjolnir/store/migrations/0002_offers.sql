-- A cache. The fingerprint is of a profile's settings and its agent's version.
CREATE TABLE offers (
    fingerprint TEXT NOT NULL,
    -- Empty for the agent's default.
    model TEXT NOT NULL,
    observed_at INTEGER NOT NULL,
    offer TEXT NOT NULL,
    PRIMARY KEY (fingerprint, model)
);
