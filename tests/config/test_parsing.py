import copy
import re
import tomllib
from contextlib import suppress

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from mjolnir.config import Address, ConfigError
from mjolnir.config.environment import Sources
from mjolnir.config.parsing import parse_config
from mjolnir.locations import Locations

FULL = """
version = 22
phone = { bind = "[::]:443", tls_cert = "~/cert.pem", tls_key = "/key.pem" }
monitor = { bind = "localhost:0", permission_mode = "grant-all" }
jev.enabled = false

[profiles.main]
kind = "claude"
home = "~/work/.claude/"
models = ["opus"]
environment = { A = "1" }

[profiles.mine]
kind = "acp"
command = ["~/agent", "--acp"]
home_variable = "AGENT_HOME"

[machines.rack]
kind = "ssh"
host = "rack.example.org"
workspace_prefix = "~/workspaces"

[targets.far]
kind = "podman"
machine = "rack"
cpus = "2"
workspace_storage.kind = "container-layer"

[bundles.shop]
primary_repo = "web"
repositories = [
  { id = "web", github = "example/web", destination = "web" },
  { id = "api", github = "git@github.com:example/api.git", destination = "./web-api/" },
  { id = "lib", local = "~/lib", destination = "vendor/lib" },
]
"""


def parse(text, platform="linux"):
    return parse_config(text, Locations.find({"HOME": "/h"}), Sources({}, {}, "s"), {}, platform)


def bundle(*repositories, primary="a"):
    return f'[bundles.b]\nprimary_repo = "{primary}"\nrepositories = [{", ".join(repositories)}]'


def repository(name="a", destination="a", source='github = "o/n"'):
    return f'{{ id = "{name}", destination = "{destination}", {source} }}'


def test_a_full_file_is_read():
    config = parse(FULL)
    assert config.warnings == ()
    assert (str(config.phone.bind), config.phone.tls_cert) == ("[::]:443", "/h/cert.pem")
    assert config.monitor.bind == Address("127.0.0.1", 0)
    assert not config.jev.enabled
    assert config.profiles["main"].home == "/h/work/.claude"
    mine = config.profiles["mine"]
    assert (mine.command, mine.home) == (("/h/agent", "--acp"), None)
    assert config.machines["rack"].workspace_prefix == "workspaces"
    assert [config.fused_kind(target) for target in config.targets.values()] == [
        "local-bare",
        "local-podman",
        "local-docker",
        "sandbox",
        "ssh-podman",
    ]
    assert [(each.source, each.destination) for each in config.bundles["shop"].repositories] == [
        ("https://github.com/example/web.git", "web"),
        ("git@github.com:example/api.git", "web-api"),
        ("/h/lib", "vendor/lib"),
    ]


def test_macos_has_an_apple_container_target():
    config = parse("", "darwin")
    assert config.fused_kind(config.targets["apple-container"]) == "apple-container"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[profile.a]", "profile is not a known key; did you mean 'profiles'?"),
        ("phone.bnid = 1", "phone.bnid is not a known key; did you mean 'bind'?"),
        ('phone.enabled = "false"', "phone.enabled must be true or false, not a string"),
        ("phone = 3", "phone must be a table"),
        ('phone.bind = "3765"', "phone.bind must be an IP address and a port"),
        ('phone.bind = "127.0.0.1:65536"', "phone.bind must be an IP address and a port"),
        ('phone.bind = "0.0.0.0:1"', "phone.bind is not a loopback address"),
        ('phone.tls_cert = "/c"', "phone.tls_key is required with tls_cert"),
        ('monitor.bind = "0.0.0.0:1"', "monitor.bind must be a loopback address"),
        ("version = true", "version must be a whole number"),
        ("[profiles.a]", "profiles.a.kind is required"),
        ("[[profiles]]", "profiles must be a table, not an array"),
        ('profiles.a.kind = "Claude"', "kind cannot be 'Claude'; did you mean 'claude'?"),
        ('profiles."..".kind = "shell"', 'profiles.".." is not a usable id'),
        ('profiles.a.kind = "acp"', "profiles.a.command is required"),
        ('profiles.a = { kind = "acp", command = "x y" }', "command must be an array"),
        ('profiles.a = { kind = "acp", command = [] }', "command cannot be empty"),
        ('profiles.a = { kind = "acp", command = ["\\u0000"] }', "command[0] cannot hold a NUL"),
        ('profiles.a = { kind = "codex", home = "x" }', "home must be an absolute path"),
        ('profiles.a = { kind = "codex", environment.CODEX_HOME = "/x" }', "set CODEX_HOME"),
        ('profiles.a = { kind = "codex", environment."A=B" = "" }', '"A=B" is not a usable name'),
        ('profiles.a = { kind = "codex", environment.A.fromenv = "A" }', "mean 'from_env'?"),
        ('profiles.a = { kind = "codex", context_window_bytes = 1 }', "at least 32768"),
        ('machines.a.kind = "ssh"', "machines.a.host is required"),
        ('machines.a = { kind = "ssh", host = "-v" }', "does not start with '-'"),
        ('machines.local = { kind = "ssh", host = "h" }', "must be 'local'"),
        ('targets.a = { kind = "bare", machine = "locl" }', "did you mean 'local'?"),
        ('targets.a = { kind = "bare", permissions = "yollo" }', "did you mean 'yolo'?"),
        (bundle(), "repositories cannot be empty"),
        (bundle(repository("web"), primary="wbe"), "did you mean 'web'?"),
        (bundle(repository(), repository("a", "b")), "has the id 'a' twice"),
        (bundle(repository(), repository("b", "a-b"), repository("c", "a/c")), "a and a/c"),
        (bundle(repository("a", "../a")), "repositories[0].destination must name a directory"),
        (bundle(repository(source='github = "o/n", local = "/l"')), "exactly one of"),
        (bundle(repository(source='github = "https://t@github.com/o/n"')), "credentials"),
        (bundle(repository(source='github = "web"')), "OWNER/NAME or a URL"),
        ('subagents.subtle.model = "m"', "straightforward is required with subtle"),
        ("subagents.max_concurrent = 65", "must be at most 64"),
        ("sessionwiki.archive_after_days = 0", "must be at least 1"),
    ],
)
def test_a_mistake_is_reported_under_its_key(text, problem):
    with pytest.raises(ConfigError, match=rf"\A/h/\S+config.toml: .*{re.escape(problem)}.*\Z"):
        parse(text)


def test_every_problem_is_reported_at_once():
    with pytest.raises(ConfigError) as caught:
        parse(FULL.replace("models", "model").replace('"2"', "2").replace("false", "0"))
    keys = [line.split()[1] for line in str(caught.value).splitlines()]
    assert keys == ["jev.enabled", "profiles.main.model", "targets.far.cpus"]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('theme = "drak"', "theme cannot be 'drak'; did you mean 'dark'?"),
        ('profiles.a = { kind = "claude", codex_profile = "x" }', "codex_profile has no effect"),
        ('targets.a = { kind = "docker", imgae = "x" }', "did you mean 'image'?"),
        ('targets.a = { kind = "bare", image = "x" }', "no effect on a bare target"),
    ],
)
def test_what_does_nothing_is_a_warning(text, warning):
    assert warning in parse(text).warnings[-1]


def test_the_watch_interval_is_clamped():
    assert parse("github.watch.interval_seconds = 1").github.watch.interval_seconds == 10


def paths(value, path=()):
    children = {dict: dict.items, list: enumerate}.get(type(value), lambda _: ())(value)
    for name, child in children:
        yield (*path, name)
        yield from paths(child, (*path, name))


DOCUMENT = tomllib.loads(FULL)
VALUES = [0, -1, 1.5, True, "", "x", "~", [], [[]], [{}], {}, {"kind": []}, {"": ""}]


@given(st.sampled_from(list(paths(DOCUMENT))), st.sampled_from(VALUES))
def test_any_value_anywhere_gives_a_configuration_or_its_own_error(path, value):
    document = place = copy.deepcopy(DOCUMENT)
    for name in path[:-1]:
        place = place[name]
    place[path[-1]] = value
    with suppress(ConfigError):
        assert parse(tomlkit.dumps(document)).revision < 2**53
