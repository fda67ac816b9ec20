"""What the daemon does unasked: suspending idle sessions, backups, disk space and lost workers."""
