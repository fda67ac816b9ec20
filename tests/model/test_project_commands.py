import subprocess

import pytest

from mjolnir.model.project_commands import Commands, DevContainer, RepositoryCommands


@pytest.mark.parametrize("first", [None, "true"])
@pytest.mark.parametrize(("setup", "status"), [("false\ntrue", 1), ("false; true", 0)])
def test_a_command_of_several_lines_stops_at_the_one_that_fails(first, setup, status):
    asked = RepositoryCommands("", Commands(setup), DevContainer(post_create=first))
    assert subprocess.call(["sh", "-c", asked.combined.setup]) == status
