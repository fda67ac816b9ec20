CREATE TABLE container_sizes (
    machine_id TEXT PRIMARY KEY,
    cpus REAL NOT NULL,
    memory_bytes INTEGER NOT NULL
);
