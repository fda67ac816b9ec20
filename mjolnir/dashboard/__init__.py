"""The terminal dashboard, a Textual application. `main` runs it, and `app` ties it together.

It reaches the daemon only through `mjolnir.client`.
"""
