"""JSON with comments and trailing commas, as editors' settings are written."""

from __future__ import annotations

import json
import re

from mjolnir.protocol import Json

_STRING = r'("(?:[^"\\\n]|\\.)*"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def parse_jsonc(text: str, file: str) -> Json:
    """The object that a file holds. A ValueError names the line that is wrong."""
    try:
        found = json.loads(_TRAILING_COMMA.sub(_blank, _COMMENT.sub(_blank, text)))
    except json.JSONDecodeError as error:
        raise ValueError(f"{file}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise ValueError(f"{file}: arrays or objects are nested too deeply") from None
    if not isinstance(found, dict):
        raise ValueError(f"{file}, line 1: must hold an object")
    return found


def _blank(found: re.Match[str]) -> str:
    """A string stays. Anything else leaves its line breaks, so that an error's line is right."""
    return found[1] or " " + "\n" * found[0].count("\n")
