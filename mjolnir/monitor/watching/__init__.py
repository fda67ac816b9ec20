"""The running pipeline, from files, hooks and processes to the table of sessions."""
