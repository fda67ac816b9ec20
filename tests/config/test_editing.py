from pathlib import Path

import pytest

from mjolnir.config import ConfigError, load_config
from mjolnir.config.editing import ConfigEdit, edited_text
from mjolnir.locations import Locations

FILE = """\
# Mine. Keep tidy.
[notify]  # how loud
bell = true   # the cat hates it

[profiles.main]
kind = "claude"  # work account
environment = { A = "1" }
"""


class Home:
    def __init__(self, root):
        self.environ = {"HOME": str(root), "MJ_CONFIG_DIR": str(root), "PATH": ""}
        self.locations = Locations.find(self.environ)
        self.file = Path(self.locations.config_file)
        self.file.write_text(FILE)

    def edit(self, **values):
        edits = [ConfigEdit(tuple(key.split("__")), value) for key, value in values.items()]
        return edited_text(self.locations, self.environ, edits)

    def config(self, **values):
        return load_config(self.locations, self.environ, self.edit(**values))


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_changes_its_value_and_nothing_else(home, newline):
    text = FILE.replace("\n", newline)
    home.file.write_bytes(text.encode())
    assert home.edit(notify__bell=False) == text.replace("bell = true", "bell = false")
    assert home.file.read_bytes() == text.encode()


def test_keys_are_added_at_any_depth_and_removed(home):
    config = home.config(
        theme="nord",
        notify__bell=None,
        sessionwiki__archive_after_days=None,
        subagents__oracle__model="large",
        profiles__main__environment__B__from_env="HOME",
    )
    assert (config.appearance.theme, config.subagents.oracle.model) == ("nord", "large")
    assert list(config.profiles["main"].environment) == ["A", "B"]
    assert "bell" not in home.edit(notify__bell=None)


def test_profiles_and_targets_that_were_never_written_survive_an_edit(home, tmp_path):
    home.file.unlink()
    for agent in (".claude", ".codex"):
        (tmp_path / agent).mkdir()
    config = home.config(profiles__codex__enabled=False, targets__podman__enabled=False)
    enabled = {name: each.enabled for name, each in config.profiles.items()}
    assert enabled == {"claude": True, "codex": False, "shell": True}
    assert config.profiles["claude"].home == str(tmp_path / ".claude")
    assert not config.targets["podman"].enabled


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"notify__bel": False}, "did you mean 'bell'"),
        ({"notify__bell": "no"}, "must be true or false"),
        ({"notify__bell__x": 1}, "notify.bell is not a table"),
        ({"theme": "mauve"}, "theme cannot be 'mauve'"),
        ({"spinner": "dots"}, "is not a known key"),
        ({"targets__localhost__colour": "red"}, "is not a known key"),
        ({"profiles__main__models": [None]}, "TOML cannot hold"),
    ],
)
def test_an_edit_that_would_not_work_is_refused_by_name(home, values, words):
    with pytest.raises(ConfigError, match=words):
        home.edit(**values)
