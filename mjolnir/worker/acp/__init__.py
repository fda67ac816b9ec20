"""Starting an agent and speaking the Agent Client Protocol to it."""
