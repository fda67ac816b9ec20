"""Typing `mj` commands at a test's daemon."""

import subprocess

from tests.support.daemon import SCRIPTS


def ok(daemon, *arguments, **options):
    """The output of a command that must succeed."""
    result = daemon.mj(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def fails(daemon, *arguments, **options):
    """The complaint of a command that must fail."""
    result = daemon.mj(*arguments, **options)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False), result
    return result.stderr


def spawn(daemon, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([SCRIPTS / "mj", *arguments], env=daemon.env, **pipes)
