"""Notes that a project's sessions leave for each other."""
