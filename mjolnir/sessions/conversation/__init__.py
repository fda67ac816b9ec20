"""What is said to a session and read from it: prompts, mail, waits, transcripts and events."""
