"""Turn history: recording a checkout at each turn's boundary, and going back to a record.

The records are Git objects in the worker's directory, where nothing that the agent does to its own
repository can show or remove them.
"""
