"""Options that several commands share, and the parts of requests that they make."""
