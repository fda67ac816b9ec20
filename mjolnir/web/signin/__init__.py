"""Letting a browser in: the ways to sign in, the cookie that follows, and its gate."""
