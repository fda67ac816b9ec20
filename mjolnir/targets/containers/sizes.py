"""Which size a container gets, and whether its host takes it."""

import math
import re
from collections.abc import Sequence

from mjolnir.config import Target
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.targets.site import Size

_GIB = 2**30
DEFAULT = Size(4, 8 * _GIB)
SMALLEST = Size(2, 4 * _GIB)

_NUMBER = r"([0-9]{1,20}(?:\.[0-9]+)?|\.[0-9]+)"
_UNITS = ("", "k", "m", "g", "t")


def configured_size(target: Target) -> tuple[float | None, int | None]:
    """As for the engines themselves, `8g`, `8GB` and `8GiB` are all powers of two."""
    cpus = memory = None
    if target.cpus is not None:
        if not re.fullmatch(_NUMBER, target.cpus):
            raise Invalid(f"targets.{target.id}.cpus must be a number, not {target.cpus!r}")
        cpus = float(target.cpus)
    if target.memory is not None:
        amount = re.fullmatch(rf"{_NUMBER}(?:([kmgt])i?)?b?", target.memory.lower())
        if amount is None:
            raise Invalid(
                f"targets.{target.id}.memory must be an amount such as '8g', not {target.memory!r}"
            )
        memory = int(float(amount[1]) * 1024 ** _UNITS.index(amount[2] or ""))
    return cpus, memory


def choose_size(
    asked_cpus: float | None,
    asked_memory: int | None,
    configured: tuple[float | None, int | None],
    remembered: Size | None,
    capacity: Size | None,
) -> Size:
    """What was asked, else the host's last choice, else the target's keys, else the default.

    The last choice and the default shrink to fit the host. What someone wrote is left to `admit`.
    """
    usual = _at_most(remembered or DEFAULT, capacity)
    cpus, memory = (None, None) if remembered else configured
    return Size(
        next(each for each in (asked_cpus, cpus, usual.cpus) if each is not None),
        next(each for each in (asked_memory, memory, usual.memory_bytes) if each is not None),
    )


def admit(
    size: Size, engine_kind: str, capacity: Size | None, in_use: Sequence[Size | None]
) -> str | None:
    """A warning, if one is due. `in_use` has the host's other containers, None where unknown."""
    _check_bounds(size, capacity)
    known = [each for each in (size, *in_use) if each is not None]
    total = Size(sum(each.cpus for each in known), sum(each.memory_bytes for each in known))
    if engine_kind == "apple-container":
        _check_memory_budget(total, capacity, is_complete=None not in in_use)
    if capacity is None:
        return None
    over = []
    if total.cpus > capacity.cpus:
        over.append(f"{total.cpus:g} CPUs of its {capacity.cpus:g}")
    if total.memory_bytes > capacity.memory_bytes:
        over.append(f"{_gib(total)} of its {_gib(capacity)}")
    if not over:
        return None
    return f"The host is overcommitted: its containers may use {' and '.join(over)}."


def unlimited_warning(controllers: Sequence[str]) -> str | None:
    """An engine that is not root's has only the controllers that were delegated to its user."""
    if not controllers:
        return None
    return (
        f"This container's {' and '.join(controllers)} will not be limited, because the engine's "
        "user has no such cgroup controller. That needs cgroup v2, and `Delegate=cpu memory pids` "
        "in systemd's user@.service."
    )


def _check_bounds(size: Size, capacity: Size | None) -> None:
    # A host that is smaller still gives all that it has.
    least = _at_most(SMALLEST, capacity)
    if not math.isfinite(size.cpus) or size.cpus < least.cpus:
        raise Invalid(f"a container needs at least {least.cpus:g} CPUs, not {size.cpus:g}")
    if size.memory_bytes < least.memory_bytes:
        raise Invalid(f"a container needs at least {_gib(least)} of memory, not {_gib(size)}")
    if capacity and size.cpus > capacity.cpus:
        raise Invalid(f"the host has {capacity.cpus:g} CPUs, fewer than {size.cpus:g}")
    if capacity and size.memory_bytes > capacity.memory_bytes:
        raise Invalid(f"the host has {_gib(capacity)} of memory, less than {_gib(size)}")


def _check_memory_budget(total: Size, capacity: Size | None, *, is_complete: bool) -> None:
    if capacity is None:
        problem = "the size of this Mac's memory is not known"
    elif not is_complete:
        problem = "the memory limit of another container on this Mac is not known"
    elif total.memory_bytes > capacity.memory_bytes:
        problem = f"this Mac's containers would have {_gib(total)} of its {_gib(capacity)}"
    else:
        return
    raise Conflict(f"{problem}, and Apple's containers never give memory back to macOS")


def _at_most(size: Size, capacity: Size | None) -> Size:
    limit = capacity or size
    return Size(min(size.cpus, limit.cpus), min(size.memory_bytes, limit.memory_bytes))


def _gib(size: Size) -> str:
    return f"{size.memory_bytes / _GIB:.4g} GiB"
