"""What a model's name tells."""

import re
from functools import lru_cache

_LONG_CONTEXT = "[1m]"
_DATE = re.compile(r"-\d{8}$")
_CLAUDE = re.compile(r"claude-(?:opus|sonnet|haiku)-\d(?:-\d{1,2})?(?![\d.])")

# Grams of CO2e for a token. docs/reference/monitor.md gives the sources.
_DISCLOSED_GRAMS = {"gemini": 0.00003, "mistral": 0.00285, "mixtral": 0.00285}
FALLBACK_GRAMS = 0.0001587


def display_name(model: str) -> str:
    name = _DATE.sub("", model.removesuffix(_LONG_CONTEXT))
    if claude := _CLAUDE.search(name):
        name = claude[0]
    return "claude-4-sonnet" if name == "claude-sonnet-4" else name


def declared_window(model: str) -> int | None:
    return 1_000_000 if model.endswith(_LONG_CONTEXT) else None


@lru_cache(256)
def disclosed_grams(model: str) -> float | None:
    return next((grams for name, grams in _DISCLOSED_GRAMS.items() if name in model.lower()), None)
