"""Feeding the ledger from transcripts."""
