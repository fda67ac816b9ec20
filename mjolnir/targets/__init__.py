"""Where a session can run.

To add a kind, write a `driver.TargetDriver`, choose it in `kinds`, and name it in `config.targets`.
"""
