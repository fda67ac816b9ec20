"""The reply reader ("Jev"): what an agent's last message says about how its turn ended."""

from __future__ import annotations

from mjolnir.replies.cautious import Reading, read_reply

__all__ = ["Reading", "read_reply"]
