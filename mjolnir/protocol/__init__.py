"""What the daemon and a worker both know: frames, commands, records and a journal's state.

Like all that ships to a target, it needs only the standard library of Python 3.9.
"""
