"""From an accepted command to the end of its turn: the queue, steering, outcomes and retries."""
