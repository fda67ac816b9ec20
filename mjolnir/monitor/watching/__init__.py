"""The running pipeline: from files, hooks and processes to the sessions on the board."""
