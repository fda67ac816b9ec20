"""What a model's name says of its price: a tier in brackets, or a local server before a slash."""

from __future__ import annotations

import re
from functools import lru_cache

TIERS = ("fast", "ultrafast", "priority", "flex", "batch")

_SUFFIXES = re.compile(r"(-\d{8})?(\[\w+\])*$")
_LOCAL_SERVERS = frozenset(
    {"ollama", "ollamachat", "lmstudio", "llamacpp", "llamafile", "vllm", "hostedvllm", "mlx"}
    | {"localai", "local", "oss"}
)
# Ollama's own way of naming a size, as in `qwen3:8b`.
_SIZE_TAG = re.compile(r"[\w.-]+:[\d.x]+b(-\w+)*")


@lru_cache(256)
def plain_name(model: str) -> str:
    """Without its date, or a suffix such as `[1m]` or `[fast]`."""
    return _SUFFIXES.sub("", model, count=1)


def at_tier(model: str, tier: object) -> str:
    return f"{model}[{tier}]" if model and tier in TIERS else model


@lru_cache(256)
def tier_of(model: str) -> str:
    """Empty for the standard one."""
    return next((tier for tier in TIERS if model.endswith(f"[{tier}]")), "")


def served_by(provider: str, model: str) -> str:
    """The model's name, after its provider's if that runs on the person's own machine."""
    return f"{provider}/{model}" if model and _is_local_server(provider) else model


def is_local(model: str) -> bool:
    server, _, name = plain_name(model).lower().partition("/")
    is_named = _is_local_server(server) if name else bool(_SIZE_TAG.fullmatch(server))
    return is_named and not (name or server).endswith(("-cloud", ":cloud"))


def _is_local_server(name: str) -> bool:
    return re.sub("[^a-z]", "", name.lower()) in _LOCAL_SERVERS
