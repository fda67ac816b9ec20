"""Profiles, and their form in pprof's `profile.proto`."""

import gzip
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class StackFrame(NamedTuple):
    function: str
    file: str = ""
    line: int = 0


Stack = tuple[StackFrame, ...]
"""The innermost frame comes first."""


class PprofProfile(NamedTuple):
    measures: Sequence[tuple[str, str]]
    """The name and unit of each of a sample's values. Viewers show the last."""
    samples: Mapping[Stack, Sequence[int]]
    seconds: float = 0


def as_protobuf(profile: PprofProfile, now: float) -> bytes:
    strings: dict[str, int] = {"": 0}
    places: dict[StackFrame, int] = {}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    parts = [_field(1, _numbers(string(name), string(unit))) for name, unit in profile.measures]
    for stack, values in profile.samples.items():
        ids = [places.setdefault(frame, len(places) + 1) for frame in stack]
        parts.append(_field(2, _field(1, _packed(ids)) + _field(2, _packed(values))))
    # A mapping that has its functions, files and lines keeps pprof from looking for a binary.
    parts.append(_field(3, _numbers(1, 0, 0, 0, string("mjolnir"), 0, 1, 1, 1)))
    for frame, number in places.items():
        parts.append(_field(4, _numbers(number, 1) + _field(4, _numbers(number, frame.line))))
        parts.append(_field(5, _numbers(number, string(frame.function), 0, string(frame.file))))
    parts += [_field(6, text.encode(errors="replace")) for text in strings]
    parts.append(_numbers(int(now * 1e9), int(profile.seconds * 1e9), first=9))
    return gzip.compress(b"".join(parts))


def as_text(profile: PprofProfile) -> str:
    lines = []
    for stack, values in sorted(profile.samples.items(), key=lambda sample: -sample[1][-1]):
        amounts = zip(profile.measures, values, strict=True)
        lines.append(", ".join(f"{name}: {value}" for (name, _), value in amounts))
        lines += [f"    {each.function}  {each.file}:{each.line}" for each in stack]
    return "\n".join(lines) + "\n"


def _numbers(*values: int, first: int = 1) -> bytes:
    """Integer fields, numbered in order."""
    return b"".join(_packed([number << 3, value]) for number, value in enumerate(values, first))


def _field(number: int, content: bytes) -> bytes:
    return _packed([number << 3 | 2, len(content)]) + content


def _packed(values: Iterable[int]) -> bytes:
    packed = bytearray()
    for value in values:
        while value > 0x7F:
            packed.append(value & 0x7F | 0x80)
            value >>= 7
        packed.append(value)
    return bytes(packed)
