from mjolnir.cli.display.project_commands import print_project_commands
from mjolnir.client.json_object import read
from mjolnir.client.shapes import Commands


def test_a_command_is_shown_with_every_character_that_it_runs_with(capsys):
    print_project_commands(read(rb'{"setup": "echo\r# a; b\u001b[1;c", "run": {}}', Commands))
    assert capsys.readouterr().out == "setup:\n    echo\\r# a; b\\x1b[1;c\n"
