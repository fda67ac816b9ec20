"""The long-lived programs in the worker's archive. Each module is one, with a `main`."""
