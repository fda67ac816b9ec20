"""One list of the managed and the watched sessions, for `GET /fleet` and the monitor."""
