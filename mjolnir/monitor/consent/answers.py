"""`permissions.json`: the answers that the user has given. Everything here blocks."""

import json
from collections.abc import Mapping

from mjolnir.model.errors import Failed
from mjolnir.monitor.consent.files import read_text, write_text
from mjolnir.shapes.permissions import ConsentState

VERSION = 1

Key = tuple[str, str]
"""An agent's name, and one of its permissions."""

_STATES = ("pending", "granted", "denied")


def load_answers(path: str) -> dict[Key, ConsentState]:
    text = (read_text(path) or "").removeprefix("\ufeff")
    if not text.strip():
        return {}
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Failed(f"{path} is malformed: {error}") from None
    if not isinstance(stored, dict) or stored.get("version", VERSION) != VERSION:
        raise Failed(f"{path} is not in version {VERSION} of its format")
    agents = stored.get("agents")
    if not isinstance(agents, dict) or not all(isinstance(each, dict) for each in agents.values()):
        raise Failed(f'{path} is malformed: "agents" must hold an object for each agent')
    answers = {(name, key): state for name in agents for key, state in agents[name].items()}
    for (name, key), state in answers.items():
        if state not in _STATES:
            raise Failed(f"{path} is malformed: {name}/{key} must be one of {', '.join(_STATES)}")
    return answers


def add_answers(path: str, given: Mapping[Key, ConsentState]) -> dict[Key, ConsentState]:
    """Keeps what another process stored meanwhile, and returns all that is now stored."""
    answers = {**load_answers(path), **given}
    agents: dict[str, dict[str, ConsentState]] = {}
    for (name, key), state in sorted(answers.items()):
        agents.setdefault(name, {})[key] = state
    write_text(path, json.dumps({"version": VERSION, "agents": agents}, indent=2) + "\n")
    return answers
