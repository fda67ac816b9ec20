"""Reading JSON that another program wrote: what is missing, or of the wrong type, is empty."""

import json
from datetime import UTC, datetime
from typing import Any

import orjson

# Beyond any real count, and small enough that sums of them still fit in 64 bits.
_LARGEST = 10**14
_LAST_SECOND = 10**11


class Fields:
    """A JSON value. Each method takes a path of keys into it."""

    __slots__ = ("_value",)

    def __init__(self, value: object = None) -> None:
        self._value = value

    def __bool__(self) -> bool:
        return bool(self._value)

    def get(self, *path: str) -> Any:
        value = self._value
        for key in path:
            if type(value) is not dict:
                return None
            value = value.get(key)
        return value

    def at(self, *path: str) -> "Fields":
        return Fields(self.get(*path))

    def each(self, *path: str) -> list["Fields"]:
        value = self.get(*path)
        return [Fields(item) for item in value] if type(value) is list else []

    def items(self, *path: str) -> list[tuple[str, "Fields"]]:
        value = self.get(*path)
        return [(key, Fields(item)) for key, item in value.items()] if type(value) is dict else []

    def text(self, *path: str) -> str:
        # `get`, written out: this is most of the calls in reading a transcript.
        value = self._value
        for key in path:
            value = value.get(key) if type(value) is dict else None
        return value if type(value) is str else ""

    def flag(self, *path: str) -> bool:
        return self.get(*path) is True

    def number(self, *path: str) -> float | None:
        """None too if it is negative or absurdly large. A gateway may have put it in quotes."""
        value = self.get(*path)
        if type(value) is str:
            value = parse_json(value).get()
        return value if type(value) in (int, float) and 0 <= value < _LARGEST else None

    def whole(self, *path: str) -> int | None:
        value = self.number(*path)
        return None if value is None else int(value)

    def count(self, *path: str) -> int:
        value = self.get(*path) or 0
        return value if type(value) is int and 0 <= value < _LARGEST else self.whole(*path) or 0

    def time(self, *path: str) -> float | None:
        """Unix seconds, from ISO 8601 (UTC unless it says), seconds or milliseconds."""
        try:
            moment = datetime.fromisoformat(self.text(*path))
        except ValueError:
            value = self.number(*path)
            return value / 1000 if value and value >= _LAST_SECOND else value or None
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()

    def prose(self, *path: str) -> str:
        """A string, or the `text` of each block in a list."""
        value = self.get(*path)
        if type(value) is not list:
            return value if type(value) is str else ""
        return "\n".join([text for block in value if (text := Fields(block).text("text"))])


def parse_json(data: bytes | str) -> Fields:
    """Empty if it is malformed. Bad UTF-8 and lone surrogates become U+FFFD."""
    try:
        return Fields(orjson.loads(data))
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else data.decode("utf-8-sig", "replace")
    try:
        units = json.dumps(json.loads(text), ensure_ascii=False).encode("utf-16", "surrogatepass")
        return Fields(json.loads(units.decode("utf-16", "replace")))
    except (ValueError, RecursionError):
        return Fields()
