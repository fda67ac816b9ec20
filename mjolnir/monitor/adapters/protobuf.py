"""Picking one field out of a protocol buffer whose schema is not published."""

from collections.abc import Iterator

_FIXED_LENGTHS = {1: 8, 5: 4}
_LONGEST_VARINT = 10


def pick(message: object, *path: int) -> object:
    """The integer or bytes at this path of field numbers. None if it is absent or malformed."""
    for number in path:
        try:
            message = dict(_fields(message)).get(number) if isinstance(message, bytes) else None
        except ValueError:
            return None
    return message


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    offset = 0
    while offset < len(data):
        key, offset = _varint(data, offset)
        number, wire_type = divmod(key, 8)
        if wire_type in _FIXED_LENGTHS:
            offset += _FIXED_LENGTHS[wire_type]
        elif wire_type == 0:
            value, offset = _varint(data, offset)
            yield number, value
        elif wire_type == 2:
            length, start = _varint(data, offset)
            offset = start + length
            yield number, data[start:offset]
        else:
            raise ValueError(f"wire type {wire_type}")
    if offset > len(data):
        raise ValueError("cut short")


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[offset : offset + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, offset + index + 1
    raise ValueError("a number has no end")
