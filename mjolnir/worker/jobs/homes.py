"""Jobs that copy an agent's settings and login to another machine."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, find
from mjolnir.system.small_files import described, read_files, write_files
from mjolnir.worker.jobs.job import Job

_REFRESH_TOKEN = re.compile(r"refresh(_?token)?", re.IGNORECASE)
_STAGED = "/staged"


def run_read_home(job: Job) -> Json:
    """On the daemon's host: read the allowed part of an agent's home, to stage elsewhere.

    Request: {harness, home, login_only: bool, environment?: the profile's variables}
    Result: {files, login}, for `stage_home`, by paths below the staged home, and {expires_at} if
    the login can be renewed. The copy has no refresh token: a provider replaces one when it is
    used, which would sign out the other copy.
    """
    from mjolnir.harnesses import HARNESSES
    from mjolnir.harnesses.stored_login import read_login

    harness, home = HARNESSES[job.request["harness"]], job.request["home"]
    environ = {**os.environ, **job.request.get("environment", {})}
    source, staged = harness.files_directory(home), harness.files_directory(_STAGED)
    names = [] if job.request["login_only"] else find(source, harness.staged_files)
    files = read_files({_below(f"{staged}/{name}"): f"{source}/{name}" for name in names})
    file = harness.login_file(home, os.environ)
    copy = harness.login_file(_STAGED, harness.staged_environment(_STAGED))
    if not (file and copy):
        return {"files": files, "login": None}
    try:
        login = read_login(file, harness.keychain_command(home, environ))
    except (OSError, ValueError) as error:
        if isinstance(error, OSError) and any(map(environ.get, harness.key_variables)):
            # A locked Keychain is no matter to an agent that has a key.
            return {"files": files, "login": None}
        raise WireError("refused", str(error)) from None
    if login is not None:
        files[_below(copy)] = described(_without_refresh_tokens(login), 0o600)
    return {"files": files, "login": _below(copy), "expires_at": harness.login_expiry(login or {})}


def _below(path: str) -> str:
    return os.path.relpath(path, _STAGED)


def _without_refresh_tokens(login: Json) -> bytes:
    def blanked(pairs: list[tuple[str, Any]]) -> Json:
        return {key: "" if _REFRESH_TOKEN.fullmatch(key) else value for key, value in pairs}

    return json.dumps(json.loads(json.dumps(login), object_pairs_hook=blanked)).encode()


def run_stage_home(job: Job) -> Json:
    """On the target: write what `read_home` read, and take back a login that its owner has ended.

    Request: {root, files, login: where one lies below the root, or null}
    Result: {}
    """
    root, files, login = job.request["root"], job.request["files"], job.request.get("login")
    # An agent with an API key may write a login of its own, which is not ours to remove.
    was_staged = Path(f"{root}.has-login")
    os.makedirs(root, exist_ok=True)
    if login in files:
        was_staged.touch()
    elif login and was_staged.exists():
        with suppress(FileNotFoundError):
            os.unlink(Tree(root).make_parents(login))
        was_staged.unlink()
    write_files(root, files, replace=True)
    return {}
