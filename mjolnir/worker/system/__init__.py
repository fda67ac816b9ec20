"""The worker's own dealings with the operating system: its processes, limits and archives."""
