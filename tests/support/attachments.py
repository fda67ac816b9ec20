"""Files to attach to prompts."""

import base64
import random
import struct
import zlib


def png(side=8):
    """A valid image of noise, so that its size is about three bytes a pixel."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    noise = random.Random(side)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows, 0)) + chunk(b"IEND", b"")
    )


def encoded(content):
    return base64.b64encode(content).decode()


def attachment(name, content, media_type="text/plain"):
    return {"name": name, "media_type": media_type, "data": encoded(content)}
