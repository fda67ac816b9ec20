import json

import pytest

from mjolnir.config import Address, ConfigError, detect_profiles, load_config
from mjolnir.config.files import MAX_FILE_LENGTH
from mjolnir.locations import Locations

TEXT = '[profiles.a]\nkind = "acp"\ncommand = ["""caf\né"""]\n'


def test_without_a_file_the_built_in_entries_exist(locations):
    config = load_config(locations, {})
    assert list(config.profiles) == ["shell"]
    assert list(config.machines) == ["local"]
    assert list(config.targets)[:3] == ["localhost", "podman", "docker"]
    assert config.phone.bind == Address("127.0.0.1", 3765)
    assert config.monitor.bind == Address("127.0.0.1", 7837)
    assert (config.jev.enabled, config.continuation.enabled, config.warnings) == (True, True, ())


def test_an_instance_has_its_own_ports(tmp_path):
    locations = Locations.find({"HOME": str(tmp_path)}, "second")
    config = load_config(locations, {})
    assert config.phone.bind.port == locations.control_port != 3765
    assert config.monitor.bind.port == locations.monitor_port != 7837


def test_agents_are_found_by_home_by_variable_and_on_path(tmp_path, locations):
    (tmp_path / ".claude").mkdir()
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "gemini").touch(mode=0o755)
    environ = {"PATH": str(tmp_path), "CODEX_HOME": f"{tmp_path}/elsewhere"}
    assert {name: each.home for name, each in detect_profiles(locations, environ).items()} == {
        "claude": f"{tmp_path}/.claude",
        "codex": f"{tmp_path}/elsewhere",
        "gemini": f"{tmp_path}/.gemini",
    }


def test_found_agents_stand_in_only_for_a_file_without_profiles(tmp_path, load):
    (tmp_path / ".claude").mkdir()
    assert list(load("version = 22").profiles) == ["claude", "shell"]
    assert list(load(TEXT).profiles) == ["a", "shell"]


def test_a_file_saved_on_windows_reads_as_a_clean_one(load):
    assert load(TEXT.replace("\n", "\r\n").encode("utf-8-sig")) == load(TEXT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TEXT.encode("utf-16"), "save it again as UTF-8"),
        ("\n\nversion = = 2\n", "line 3"),
        ('\nversion = ["a",\n\n', "line 2, where the file ends"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * (MAX_FILE_LENGTH + 1), "longer than the limit"),
    ],
    ids=["encoding", "syntax", "cut", "nesting", "size"],
)
def test_an_unreadable_file_is_named_with_the_cause(refusal, locations, content, cause):
    message = refusal(content)
    assert message.startswith(locations.config_file)
    assert cause in message


def test_a_broken_link_is_not_taken_for_no_file(tmp_path, locations):
    (tmp_path / "config.toml").symlink_to("gone")
    with pytest.raises(ConfigError, match="link to a file that does not exist"):
        load_config(locations, {})


def test_a_codex_profile_brings_its_settings_or_is_disabled(tmp_path, load):
    text = '[profiles.c]\nkind = "codex"\nhome = "~"\ncodex_profile = "deep"'
    config = load(text)
    assert not config.profiles["c"].enabled
    assert "deep.config.toml: does not exist" in config.warnings[0]

    (tmp_path / "deep.config.toml").write_text('model = "large"')
    config = load(text)
    profile = config.profiles["c"]
    assert profile.harness_options == {"codex_profile": "deep"}
    assert json.loads(config.environment_of(profile)["CODEX_CONFIG"]) == {"model": "large"}


@pytest.mark.parametrize("price", ["-1", "nan", "inf", '"3"', "true", "20000"])
def test_a_price_is_a_plausible_number_of_dollars(refusal, price):
    assert "prices.mine.input must be" in refusal(f"[prices.mine]\ninput = {price}\noutput = 1")
