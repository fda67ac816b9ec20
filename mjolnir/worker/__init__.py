"""What runs on a target. It needs only git and the standard library of Python 3.9."""
