"""What the agent is told to do in a turn. `witness.py` obeys."""

from random import Random

_ENDINGS = {"success": 92, "refusal": 4, "max_tokens": 3, "crash": 1}
_EDITS = {"file": 6, "script": 2, "link": 1, "delete": 1}
_STAGE = ("add", "--all")
_GIT = {(): 90, (_STAGE,): 5, (_STAGE, ("commit", "--quiet", "--allow-empty", "-m", "Work")): 5}


def order(name: str, random: Random) -> dict:
    def choose(weights: dict):
        return random.choices(list(weights), list(weights.values()))[0]

    return {
        "name": name,
        "path": f"file-{random.randrange(8)}",
        "edit": choose(_EDITS),
        "size": choose({100: 8, 5000: 3, 100_000: 1}),
        "git": choose(_GIT),
        "chunks": choose({1: 8, 5: 4, 40: 1}),
        "pause_ms": choose({0: 2, 5: 1}),
        "leaves_process": random.random() < 0.02,
        "ending": choose(_ENDINGS),
    }
