"""Files that `mj` reads and writes: downloads, backups and the dashboard's saved state."""
