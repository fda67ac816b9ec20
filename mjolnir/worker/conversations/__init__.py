"""Taking an agent's own conversation out of its home, and putting it into another."""
