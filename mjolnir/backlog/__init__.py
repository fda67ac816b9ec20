"""The backlog: tasks that are each run once, in a session of their own, and checked.

`planning` says which may start, `scheduler` starts them, and `task_runner` takes one to its end.
"""
