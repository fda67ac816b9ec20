"""Taking what a shell has activated for one project out of the daemon's environment.

The daemon serves every project for weeks, and whichever shell starts it is an accident.
"""

import base64
import json
import os
import re
import zlib
from collections.abc import Mapping

from mjolnir.system.search_paths import ACTIVATED, is_search_path, is_under

# Each names the root of an environment, whose directories are on the search paths.
_ROOTS = re.compile(r"VIRTUAL_ENV|PIXI_PROJECT_ROOT|CONDA_PREFIX(_\d+)?")
_OF_A_PROJECT = re.compile(
    r"VIRTUAL_ENV(_PROMPT)?|_OLD_VIRTUAL_.*|(POETRY|PIPENV|HATCH_ENV)_ACTIVE|PIPENV_PIPFILE"
    r"|UV_PROJECT|PIXI_(PROJECT_.*|ENVIRONMENT_.*|IN_SHELL|PROMPT)|PYENV_(DIR|VIRTUAL_ENV)"
    r"|CONDA_(PREFIX(_\d+)?|DEFAULT_ENV|SHLVL|PROMPT_MODIFIER|STACKED_\d+)"
    r"|npm_(package_.*|lifecycle_.*|command|config_local_prefix)|INIT_CWD"
    r"|BUNDLE_(GEMFILE|BIN_PATH)|BUNDLER_ORIG_.*|DIRENV_(DIFF|DIR|FILE|WATCHES)|PWD|OLDPWD"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|IMPLICIT_WORK_TREE|GRAFT_FILE"
    r"|SHALLOW_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|AUTHOR_DATE"
    r"|CONFIG|CONFIG_PARAMETERS)"
)
# These say which daemon is meant and how its agents sign in, wherever they were set.
_OF_THE_PERSON = re.compile(
    r"(MJ|XDG|ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE_GEMINI|OPENCODE|XAI|DEEPSEEK)_.*"
    r"|GOOGLE_API_KEY|HOME"
)
_UNSET_BY_BUNDLER = "BUNDLER_ENVIRONMENT_PRESERVER_INTENTIONALLY_NIL"


def deactivated(environ: Mapping[str, str], directory: str) -> dict[str, str]:
    """`environ` as it was before its shell came to the project that holds `directory`."""
    earlier = {**_before_bundler(environ), **_before_direnv(environ)}
    restored = {name: value for name, value in earlier.items() if not _OF_THE_PERSON.match(name)}
    roots = [value for name, value in environ.items() if _ROOTS.fullmatch(name) and value]
    roots += _repositories_above(directory)
    home, conda = environ.get("HOME", "/"), environ.get("CONDA_EXE", "")
    # Conda's base environment, like a home that is a repository, is no one project's.
    roots = [each for each in roots if not (is_under(home, each) or is_under(conda, each))]
    activated = environ.get("VIRTUAL_ENV") or environ.get("CONDA_PREFIX")
    kept = {ACTIVATED: activated} if activated and activated in roots else {}
    for name, value in {**environ, **restored}.items():
        if value is None or _OF_A_PROJECT.fullmatch(name):
            continue
        if not is_search_path(name):
            kept[name] = value
        elif entries := [each for each in value.split(":") if not _belongs(each, roots)]:
            kept[name] = ":".join(entries)
    return kept


def working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/"


def _belongs(entry: str, roots: list[str]) -> bool:
    is_of_npm = os.path.isabs(entry) and entry.rstrip("/").endswith("/node_modules/.bin")
    return (is_of_npm and "/global/" not in entry) or any(is_under(entry, each) for each in roots)


def _repositories_above(directory: str) -> list[str]:
    above = os.path.dirname(directory)
    here = [directory] if os.path.lexists(os.path.join(directory, ".git")) else []
    return here if above == directory else here + _repositories_above(above)


def _before_bundler(environ: Mapping[str, str]) -> dict[str, str | None]:
    return {
        name.removeprefix("BUNDLER_ORIG_"): None if value == _UNSET_BY_BUNDLER else value
        for name, value in environ.items()
        if name.startswith("BUNDLER_ORIG_")
    }


def _before_direnv(environ: Mapping[str, str]) -> dict[str, str | None]:
    """It records the previous and the next value of each variable that it changes."""
    if environ.get("DIRENV_DIR") == f"-{environ.get('HOME')}":
        return {}
    try:
        changes = json.loads(zlib.decompress(base64.urlsafe_b64decode(environ["DIRENV_DIFF"])))
        return {**dict.fromkeys(changes["n"]), **changes["p"]}
    except (KeyError, TypeError, ValueError, zlib.error):
        return {}
