"""All that a worker must remember of its journal: the state, and every command it accepted."""

from __future__ import annotations

import json

# The same function as hashlib's, without the megabytes of OpenSSL that hashlib loads.
from _blake2 import blake2b
from typing import TYPE_CHECKING

from mjolnir.protocol import Json
from mjolnir.protocol.launch import Seed
from mjolnir.protocol.state import JournalState, fold

if TYPE_CHECKING:
    from mjolnir.protocol.records import Record


class JournalIndex:
    def __init__(self, seed: Seed) -> None:
        self.state = JournalState.from_json(seed["state"])
        self.known = dict(seed["known"])
        self.commands = dict(seed["commands"])

    def apply(self, record: Record) -> None:
        self.state = fold(self.state, record)
        if record["type"] == "accepted":
            command = record["command"]
            self.known[command["command_id"]] = (record["n"], record["digest"])
            self.commands[command["command_id"]] = dict(command)
            if command["kind"] == "edit_prompt" and (old := self.commands.get(command["target"])):
                self.commands[command["target"]] = {**old, "text": command["text"]}
        elif record["type"] == "turn_ended" or record["type"] == "command_ended":
            self.commands.pop(record["command_id"], None)

    def rewind(self, state: JournalState, commands: dict[str, Json]) -> None:
        """Go back to an earlier moment, given its state and its open commands."""
        self.state, self.commands = state, commands
        self.known = {key: seen for key, seen in self.known.items() if seen[0] <= state.ordinal}

    def to_seed(self) -> Seed:
        return {"state": self.state.to_json(), "known": self.known, "commands": self.commands}


def digest(value: object) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()
