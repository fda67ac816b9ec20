import pytest

from mjolnir.config import ConfigError, setup_token_name

PROFILE = """
[profiles.main]
kind = "claude"
environment = { A = "hush-a", B = { from_env = "OUTER" }, C = { from_secret = "key" } }
"""


def test_references_resolve_and_no_repr_shows_a_value(load):
    config = load(PROFILE, 'key = "hush-c"', OUTER="hush-b")
    environment = config.environment_of(config.profiles["main"])
    assert environment == {"A": "hush-a", "B": "hush-b", "C": "hush-c"}
    assert "hush" not in repr(config)


def test_a_missing_value_warns_at_load_and_fails_at_use(load):
    config = load(PROFILE)
    assert len(config.warnings) == 2
    with pytest.raises(ConfigError, match=r"(?s)main.environment.B needs OUTER.*C needs 'key'"):
        config.environment_of(config.profiles["main"])


def test_a_target_has_an_environment(load):
    config = load('[targets.t]\nkind = "docker"\nenvironment.A.from_secret = "a"', 'a = "1"')
    assert config.environment_of(config.targets["t"]) == {"A": "1"}


def test_a_setup_token_reaches_its_own_profile_alone(load):
    text = '[profiles."my.work"]\nkind = "claude"\n[profiles.other]\nkind = "claude"'
    config = load(text, f'"{setup_token_name("my.work")}" = "token"')
    assert config.environment_of(config.profiles["my.work"]) == {"CLAUDE_CODE_OAUTH_TOKEN": "token"}
    assert config.environment_of(config.profiles["other"]) == {}


@pytest.mark.parametrize("secrets", ["key = 987654", "key = sk-987654", '[key]\na = "987654"'])
def test_a_bad_secret_is_reported_without_its_value(refusal, locations, secrets):
    message = refusal("", secrets)
    assert message.startswith(locations.secrets_file)
    assert "987654" not in message


def test_the_revision_follows_the_configuration_but_no_value(load):
    shell = '[profiles.b]\nkind = "shell"\n'
    revision = load(PROFILE + shell, 'key = "1"').revision
    assert 0 <= revision < 2**53
    assert load(f"# note\n{shell}{PROFILE.replace('hush', 'x')}", 'key = "2"').revision == revision
    assert load(PROFILE).revision != revision
