"""Giving a token to the Git that one job runs, through its environment alone."""

from __future__ import annotations

import os

from mjolnir.protocol.checkouts import GitLogin

_VARIABLE = "MJ_GIT_TOKEN"
_HELPER = f"""!f() {{ printf 'username=x-access-token\\npassword=%s\\n' "${_VARIABLE}"; }}; f"""


def use_login(login: GitLogin) -> None:
    os.environ[_VARIABLE] = login["token"]
    for helper in ["", _HELPER] if login["exclusive"] else [_HELPER]:
        number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        os.environ[f"GIT_CONFIG_KEY_{number}"] = f"credential.{login['url']}.helper"
        os.environ[f"GIT_CONFIG_VALUE_{number}"] = helper
        os.environ["GIT_CONFIG_COUNT"] = str(number + 1)
