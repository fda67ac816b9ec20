"""Search: one full-text index of the conversations of managed and watched sessions."""
