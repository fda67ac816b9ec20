"""Making a new session's checkout from its source repositories."""
