"""Frozen values and pure rules that several packages share. Nothing here does I/O."""
