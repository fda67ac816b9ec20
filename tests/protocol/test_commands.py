"""The types of the commands, against what a worker checks as they arrive."""

from typing import NotRequired, get_args, get_origin, get_type_hints

from mjolnir.protocol.commands import Command
from mjolnir.worker.turns.command_intake import _FIELDS, _OWN_FIELDS


def test_a_worker_checks_the_fields_that_each_command_declares():
    declared = {}
    for command in get_args(Command):
        hints = get_type_hints(command, localns={"NotRequired": NotRequired}, include_extras=True)
        (kind,) = get_args(hints.pop("kind"))
        declared[kind] = {
            name: get_origin(hint) is not NotRequired
            for name, hint in hints.items()
            if name not in ("command_id", *_OWN_FIELDS)
        }
    assert declared == {
        kind: {name: required for name, (_, required) in fields.items()}
        for kind, fields in _FIELDS.items()
    }
