"""What runs on a target: a long-lived process for each `session`, and short-lived `jobs`.

It needs only git and the standard library of Python 3.9. Nothing outside imports it.
"""
