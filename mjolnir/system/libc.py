"""Settings that only Linux's C library offers. Elsewhere they do nothing."""

from contextlib import suppress

from mjolnir.system.platform import IS_LINUX

_PR_SET_CHILD_SUBREAPER = 36
_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def adopt_orphans() -> None:
    """Stay the ancestor of a descendant that daemonises and clears its environment."""
    _call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def hold_little_memory() -> None:
    """Left to itself, glibc keeps what one huge line took, and a heap for each thread."""
    _call("mallopt", _M_MMAP_THRESHOLD, 2**20)
    _call("mallopt", _M_ARENA_MAX, 1)


def _call(name: str, *arguments: int) -> None:
    if IS_LINUX:
        # Some builds of Python have no ctypes, and musl has no mallopt.
        with suppress(ImportError, OSError, AttributeError):
            import ctypes

            getattr(ctypes.CDLL(None), name)(*arguments)
