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


def is_job_server(process):
    """Its jobs have the same command."""
    is_named = process.cmdline()[-1:] == ["job_server"]
    return is_named and process.parent().cmdline()[-1:] != ["job_server"]


def job_server_of(daemon):
    [server] = filter(is_job_server, psutil.Process(daemon.pid).children())
    return server


def local_jobs(daemon):
    """Between the job server and each job is a process that waits for it."""
    jobs = []
    for server in psutil.Process(daemon.pid).children():
        with suppress(psutil.Error):
            for waiting in server.children() if is_job_server(server) else ():
                jobs += waiting.children()
    return jobs
