"""Finding and ending the processes that a test has started."""

from contextlib import suppress

import psutil


def processes_under(directory):
    """Every live process that works in, or runs from, this directory."""
    found = []
    for process in psutil.process_iter(["cwd", "cmdline", "status"]):
        words = [process.info["cwd"] or "", *(process.info["cmdline"] or ())]
        alive = process.info["status"] != psutil.STATUS_ZOMBIE
        if alive and any(word.startswith(str(directory)) for word in words):
            found.append(process)
    return found


def kill_under(directory):
    for process in processes_under(directory):
        with suppress(psutil.Error):
            process.kill()
