"""Spoiling valid input at random. `MJ_FUZZ=SEED:TIMES` picks another seed, and runs for longer."""

import json
import os
from random import Random

_SEED, _TIMES = map(int, os.environ.get("MJ_FUZZ", "0:1").split(":"))

ODDITIES = [
    *(None, True, False, 0, -1, 1, 0.5, 2**53, 2**63 - 1, 2**63, 2**70, 1e308, float("nan")),
    *("", " ", "x", "0", "\0\x1b", "\ud800", "a\udc80", "é" * 300, "../x", "/", "%s{}", "\n"),
    *("9999-12-31T23:59:59-23:59", "0001-01-01T00:00:00Z", "{", "[[]]", '{"a": 1}'),
    *([], [[]], [None], ["x"], [{}], {}, {"type": {}}, {"\ud800": 1}),
    json.loads("[" * 300 + "]" * 300),
]


def rounds(count):
    """One source of chance for each round, so that a failing round can be repeated alone."""
    return (Random(f"{_SEED}:{number}") for number in range(count * _TIMES))


def mutated(random, value, most=3):
    """With up to `most` parts replaced, removed or repeated."""
    for _ in range(random.randint(0, most)):
        value = _mutated(random, value)
    return value


def _mutated(random, value):
    if not isinstance(value, dict | list) or not value or random.random() < 0.1:
        return random.choice(ODDITIES)
    copy = value.copy()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    chance = random.random()
    if chance < 0.15:
        del copy[key]
    elif chance < 0.25 and isinstance(copy, list):
        copy.append(copy[key])
    else:
        copy[key] = _mutated(random, copy[key])
    return copy


def garbled(random, data):
    """With a few runs of bytes changed, removed, zeroed or copied from elsewhere."""
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        start, other = (random.randrange(len(data) + 1) for _ in range(2))
        size = random.choice([1, 1, 1, 2, 4, 8, 200])
        fillings = [random.randbytes(size), bytes(size), b"\xff" * size, data[other : other + size]]
        data[start : start + size] = random.choice([*fillings, b"", bytes([random.randrange(16)])])
    return bytes(data)


def spoiled_line(random, value):
    """A line that is mostly still JSON."""
    line = json.dumps(mutated(random, value)).encode()
    if random.random() < 0.1:
        line = garbled(random, line).replace(b"\n", b" ")
    return line + b"\n"
