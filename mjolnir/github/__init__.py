"""GitHub: App tokens, credentials for sessions, and the watcher."""
