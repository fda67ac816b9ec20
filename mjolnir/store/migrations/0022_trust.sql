-- The digests of what the person has allowed a repository to run. `machine_id` is '' for this one.
CREATE TABLE trusted_commands (
    machine_id TEXT NOT NULL,
    source TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (machine_id, source, digest) ON CONFLICT IGNORE
);
