"""Saving a checkout in a checkpoint, and rebuilding it.

`capture` decides what one carries, `ignored_files` which ignored files, and `manifest` lists it.
"""
