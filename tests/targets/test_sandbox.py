"""The sandbox target, with real bubblewrap and servers on loopback."""

import base64
import json
import shutil
import ssl
from pathlib import Path

import pytest

from mjolnir.config import Profile
from mjolnir.confinement.proxy import is_allowed
from mjolnir.system.small_files import read_files
from mjolnir.targets.sandbox.providers import provider_access, without_credentials
from tests.support.daemon import Daemon
from tests.support.echo_server import echo_server
from tests.support.repositories import make_repository, write
from tests.support.sessions import scripted_profile, start_session
from tests.support.tailscale import Authority

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

KEY = "sk-the-real-key"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    root = tmp_path_factory.mktemp("sandbox")
    authority, tls = Authority(root), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue(root, "127.0.0.1")
    tls.load_cert_chain(root / "cert.pem", root / "key.pem")
    with (
        echo_server("127.0.0.1", tls) as provider,
        echo_server("127.0.0.2") as allowed,
        echo_server("127.0.0.2") as stranger,
    ):
        url = f"https://{provider.address}/base"
        config = scripted_profile("scripted", ANTHROPIC_API_KEY=KEY, ANTHROPIC_BASE_URL=url) + (
            f'[targets.sandbox]\nkind = "sandbox"\nallowed_hosts = ["{allowed.address}"]\n'
            'readable_paths = ["~/notes"]\n'
        )
        daemon = Daemon(root / "daemon", config)
        daemon.env |= {"SSL_CERT_FILE": str(authority.root_file), "CLOUD_PASSWORD": KEY}
        write(daemon.home, {".ssh/id_ed25519": KEY, "notes/a": "shown"})
        daemon.provider, daemon.allowed, daemon.stranger = provider, allowed, stranger
        daemon.project = make_repository(root / "project")
        with daemon:
            daemon.session = start_session(daemon, daemon.project, target_id="sandbox")
            yield daemon
            assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture(params=["agent", "check"])
def run(request, daemon):
    if request.param == "agent":
        return lambda command: daemon.session.answer(f"run: {command}")
    return lambda command: daemon.session.post("/check", command=command)["output"]


def test_writes_stay_in_the_checkout_and_its_own_home(daemon, run):
    outside = [daemon.home, daemon.home / "notes", daemon.project, daemon.data_dir]
    drivers = " ".join(map(str, [".", "$HOME", "$TMPDIR", *outside]))
    written = run(f"for d in {drivers}; do touch $d/made 2>/dev/null; echo $?; done").split()
    assert written[:3] == ["0"] * 3
    assert [each for each in outside if Path(each, "made").exists()] == []


def test_secrets_are_out_of_sight(daemon, run):
    files = f"{daemon.home}/.ssh/* {daemon.locations.token_file} {daemon.home}/notes/a"
    assert run(f"cat {files} 2>/dev/null; echo").strip() == "shown"
    assert run("cat /proc/*/environ 2>/dev/null | grep -ac the-rea[l]-key; echo").strip() == "0"


def test_only_allowed_hosts_are_reached_and_the_others_are_shown_once(daemon, run):
    allowed, stranger = daemon.allowed.address, daemon.stranger.address
    assert run(f"curl -s http://{allowed}/a; curl -sp http://{allowed}/b") == "/a/b"
    assert "does not allow" in run(f"curl -s http://{stranger}/")
    assert run(f"curl -s --noproxy '*' http://{allowed}/; echo $?").strip() == "7"
    assert run(f"curl -sp http://{stranger}/ || echo refused").strip() == "refused"
    assert daemon.stranger.requests == []
    assert sum(f"The sandbox refused {stranger}" in each for each in daemon.session.texts()) == 1


def test_the_proxy_adds_the_key_for_the_provider_and_nobody_else(daemon):
    curl = 'curl -s -H "x-api-key: $ANTHROPIC_API_KEY"'
    session = daemon.session
    assert session.answer(f"run: {curl} $ANTHROPIC_BASE_URL/v1/m?a=1") == "/base/v1/m?a=1"
    assert daemon.provider.requests[-1]["x-api-key"] == KEY
    session.answer(f"run: {curl} http://{daemon.allowed.address}/")
    assert "placeholder" in daemon.allowed.requests[-1]["x-api-key"]
    large = f"head -c 9000000 /dev/urandom >$TMPDIR/a; {curl} -H Expect: --data-binary @$TMPDIR/a"
    assert (
        session.answer(f"run: {large} $ANTHROPIC_BASE_URL | cmp - $TMPDIR/a && echo same")
        == "same\n"
    )


def test_nothing_is_asked_and_a_filter_of_the_agents_runs_only_inside(daemon):
    session, mark = daemon.session, daemon.home / "filtered"
    assert session.turn("permit")["outcome"] == "finished"
    session.answer(
        f"run: git config filter.f.clean 'touch {mark}; cat' && "
        "echo '* filter=f' > .gitattributes && echo more >> README.md"
    )
    assert b"+more" in session.request("GET", "/diff").body
    session.post("/checkpoint")
    assert not mark.exists()


@pytest.mark.parametrize(
    ("host", "port", "allowed"),
    [
        *[("a.test", 443, True), ("a.test", 22, False), ("x.a.test", 443, False)],
        *[
            ("x.b.test", 80, True),
            ("xb.test", 80, False),
            ("c.test", 81, True),
            ("c.test", 80, False),
        ],
    ],
)
def test_a_host_is_matched_whole_and_by_port(host, port, allowed):
    assert is_allowed(["A.test", "*.b.test", "c.test:81"], host, port) == allowed


@pytest.mark.parametrize(
    ("kind", "files", "url"),
    [
        (
            "claude",
            {".credentials.json": {"claudeAiOauth": {"accessToken": KEY}}},
            "https://api.anthropic.com",
        ),
        (
            "claude",
            {
                "settings.json": {
                    "env": {"ANTHROPIC_AUTH_TOKEN": KEY, "ANTHROPIC_BASE_URL": "https://g"}
                }
            },
            "https://g",
        ),
        ("codex", {"auth.json": {"OPENAI_API_KEY": KEY}}, "https://api.openai.com/v1"),
        (
            "codex",
            {"auth.json": {"tokens": {"id_token": f"a.b.{KEY}", "access_token": KEY}}},
            "https://chatgpt.com/backend-api/codex",
        ),
    ],
)
def test_a_login_stays_outside(tmp_path, kind, files, url):
    write(tmp_path, {name: json.dumps(content) for name, content in files.items()})
    access = provider_access(Profile(kind, kind, home=str(tmp_path)), {}, {})
    staged = without_credentials(kind, read_files({name: tmp_path / name for name in files}))
    inside = [*access.environment.values(), *(base64.b64decode(f["data"]) for f in staged.values())]
    assert KEY not in str(inside)
    assert [each["url"] for each in access.routes] == [url]
