"""Choosing which state of a checkout to check next, to find where a check broke. Pure."""

from collections.abc import Mapping


def next_to_check(count: int, passed: Mapping[int, bool]) -> int | None:
    """One of `count` states, oldest first, or None when there is no more to learn.

    It looks back from the end for a state that passes, since the check may be of a test that the
    session wrote, and so fail at the start too.
    """
    last = count - 1
    if passed.get(last, False):
        return None
    if (good := last_passing(passed)) is None:
        strides = [max(last + 1 - 2**power, 0) for power in range(count.bit_length() + 1)]
        return next((each for each in [*strides, *range(last, -1, -1)] if each not in passed), None)
    bad = min(each for each in passed if each > good)
    return (good + bad) // 2 if bad - good > 1 else None


def last_passing(passed: Mapping[int, bool]) -> int | None:
    return max((each for each, has_passed in passed.items() if has_passed), default=None)
