"""What needs both halves: managed and watched sessions together."""
