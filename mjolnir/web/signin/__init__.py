"""Signing a browser in: codes, tickets, the cookie, and the guard that checks it."""
