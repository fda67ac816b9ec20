"""The places where a session can run, a file for each."""
