"""The reply reader ("Jev"): what an agent's last message says about how its turn ended.

`provider_errors` finds a quota error that came as a reply. `harnesses` reads reported ones.
"""

from __future__ import annotations

from mjolnir.replies.managed_sessions import Reading, read_reply

__all__ = ["Reading", "read_reply"]
