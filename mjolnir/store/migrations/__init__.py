"""Numbered schema changes. A released one is never edited."""
