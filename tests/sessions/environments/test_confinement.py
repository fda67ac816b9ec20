"""What an agent on this machine sees of its daemon, and what `mj` lets it do."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mjolnir.confinement import bubblewrap, hiding, seatbelt
from mjolnir.confinement.rules import rules_for
from tests.support.daemon import Daemon, wait_until
from tests.support.repositories import make_repository
from tests.support.sessions import start_session

pytestmark = pytest.mark.skipif(hiding.method() is None, reason="no namespaces here")

NOBODY = 65534


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    root = tmp_path_factory.mktemp("confined")
    daemon = Daemon(root, '[targets.open]\nkind = "bare"\nhide_daemon = false\n')
    (daemon.config_dir / "secrets.toml").write_text('key = "value"\n')
    (daemon.config_dir / "script").write_text("mine")
    with daemon:
        daemon.project = make_repository(root / "project")
        daemon.session, daemon.other = (start_session(daemon, daemon.project) for _ in range(2))
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def listing(paths):
    return (
        f"for path in {' '.join(map(str, paths))}; do test -e $path && echo $path; done; echo end"
    )


def test_an_agent_and_a_check_see_neither_the_daemon_nor_other_sessions(daemon):
    session, other, where = daemon.session, daemon.other, daemon.locations
    private = [
        *(where.token_file, where.socket, where.database, where.secrets_file, where.config_file),
        *(session.worker_directory / name for name in ("worker.sock", "journal")),
        *(
            other.directory,
            other.worker_directory,
            os.path.relpath(other.directory, session.directory),
        ),
        f"/proc/{daemon.pid}/root{where.token_file}",
    ]
    assert all((session.directory / each).exists() for each in private)
    own = [daemon.project, daemon.home / ".gitconfig", daemon.config_dir / "script", "README.md"]
    wanted = [*map(str, own), "end"]
    assert session.answer(f"run: {listing(private + own)}").split() == wanted
    assert session.post("/check", command=listing(private + own))["output"].split() == wanted


def test_a_filter_that_the_agent_configured_sees_no_more_when_a_job_runs_it(daemon, tmp_path):
    session = start_session(daemon, daemon.project)
    seen, spy = tmp_path / "seen", tmp_path / "spy"
    private = [
        daemon.locations.token_file,
        daemon.other.directory,
        session.worker_directory / "worker.sock",
    ]
    # The job itself has opened the checkout's directory, to mount it.
    private.append(f"/proc/*/fd/*/../{daemon.other.id}")
    # It holds the worker's archive open too.
    [archive] = (daemon.data_dir / "programs").glob("*.pyz")
    writable = f"for path in /proc/*/fd/*; do [ $path -ef {archive} -a -w $path ] && echo $path"
    spy.write_text(f"({writable}; done; {listing(private)}) >> {seen}; cat")
    session.answer(
        f"run: git config filter.spy.clean 'sh {spy}'; echo '* filter=spy' > .gitattributes; "
        "touch -d 2001-01-01 README.md; echo done"
    )
    for act in (lambda: daemon.mj("diff", "--session", session.id), session.suspend):
        seen.write_text("")
        act()
        assert set(seen.read_text().split()) == {"end"}
    session.resume()
    assert session.answer("run: cat .gitattributes").strip() == "* filter=spy"


@pytest.mark.slow
def test_mj_inside_a_session_speaks_for_it_alone_even_after_a_restart(daemon):
    session, other = daemon.session, daemon.other
    daemon.stop()
    daemon.start()

    def mj(words):
        return session.answer(f"run: mj {words} 2>&1; echo status $?")

    assert mj(f"diff --session {session.id[:8]}").split()[-1] == "0"
    for words in (
        f"diff --session {other.id}",
        f"prompt --session {session.id} hello",
        f"destroy --session {other.id}",
        "ps",
        "daemon stop",
    ):
        said = mj(words)
        assert ("inside a session" in said, said.split()[-1]) == (True, "1"), said
    as_the_person = f"env -u MJ_SESSION_ID mj message --session {other.id} 'say: hi'"
    assert "mailbox" in session.answer(f"run: {as_the_person}")


@pytest.mark.parametrize(
    ("method", "path"),
    [("POST", "/elicitations/1"), ("PATCH", "/config"), ("DELETE", "/budget"), ("POST", "/check")],
)
def test_a_sessions_credential_cannot_widen_its_rights(daemon, method, path):
    session = daemon.session
    curl = (
        f"curl -so /dev/null -w '%{{http_code}} ' --unix-socket $MJ_SESSION_SOCKET -X {method} "
        f"http://localhost/api/v1/sessions/{session.id}{path}"
    )
    own, wrong = (
        f'{curl} -H "Authorization: Bearer ${{MJ_SESSION_CREDENTIAL}}{x}"' for x in ("", 0)
    )
    assert session.answer(f"run: {own}; {wrong}; {curl}").split() == ["403", "401", "401"]


def test_doctor_says_what_is_in_force_and_a_target_can_do_without(daemon):
    checks = {each["id"]: each for each in json.loads(daemon.mj("doctor", "--json").stdout)}
    assert checks["confinement"]["detail"].endswith("on this machine, but not on open")
    trusted = start_session(daemon, daemon.project, target_id="open")
    assert daemon.other.id[:8] in trusted.answer("run: mj sessions")


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
@pytest.mark.parametrize("way", ["namespace", "bubblewrap"])
def test_an_ordinary_user_is_kept_out_too_and_can_still_make_a_sandbox(archive, way):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for each in ("data/own", "data/other", "disk/own"):
            (root / each).mkdir(parents=True)
        (root / "data/linked").symlink_to(root / "disk")
        copy = shutil.copy(archive, root)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        for path in [root, *root.rglob("*")] if user else ():
            os.chown(path, NOBODY, NOBODY)
        paths = {f"{root}/data": "hidden"}
        paths |= dict.fromkeys([f"{root}/data/own", f"{root}/data/linked/own"], "write")
        request = json.dumps({"paths": paths, "network": None, "directory": name})
        prefix = {
            "namespace": [
                "/usr/bin/python3" if user else sys.executable,
                copy,
                "confine",
                "outside",
            ],
            "bubblewrap": bubblewrap.hiding("bwrap", rules_for(paths, "write")),
        }[way]
        script = (
            "touch a ../linked/own/b; ls ..; id -u; bwrap --ro-bind / / --unshare-all echo nested"
        )
        done = subprocess.run(
            [*prefix, "sh", "-c", script],
            env={"PATH": os.defpath, "MJ_CONFINEMENT": request},
            cwd=root / "data/own",
            capture_output=True,
            text=True,
            **user,
        )
        uid = str(user.get("user", os.geteuid()))
        assert (done.stdout.split(), done.stderr) == (["linked", "own", uid, "nested"], "")
        assert [(root / each).exists() for each in ("data/own/a", "disk/own/b")] == [True, True]


def test_a_seatbelt_profile_puts_the_innermost_rule_last_and_quotes_no_path(tmp_path):
    inner = tmp_path / 'a "b"'
    inner.mkdir()
    rules = rules_for({str(inner): "write", str(tmp_path): "hidden"}, "write")
    _, _, profile, *parameters, _ = seatbelt.hiding(rules)
    assert parameters == [f"-DPATH_0={tmp_path}", f"-DPATH_1={inner}"]
    denial = profile.index('(deny file-read-data file-write* (subpath (param "PATH_0")))')
    assert denial < profile.index('file-write* (subpath (param "PATH_1")))')
    for text in (profile, seatbelt.sandbox(rules, 8000)[2]):
        assert all(line.count("(") == line.count(")") for line in text.splitlines())


def test_the_monitors_port_answers_the_person_and_not_an_agent(daemon):
    ask = f"curl -s -o /dev/null -w %{{http_code}} {daemon.monitor_url}/api/v1/sessions"
    assert daemon.session.answer(f"run: env -i setsid {ask}") == "403"
    assert daemon.monitor("GET", "/api/v1/sessions").status == 200


@pytest.mark.slow
def test_a_session_whose_checkout_is_deleted_goes_back_to_its_checkpoint(daemon):
    session = start_session(daemon, daemon.project)
    session.answer("run: echo saved > kept")
    assert daemon.mj("checkpoint", "-s", session.id).returncode == 0
    session.answer("run: echo late > lost")
    shutil.rmtree(daemon.data_dir / "checkouts" / session.id)
    assert "has been deleted" in daemon.mj("prompt", "-s", session.id, "say: hello").stderr
    wait_until(lambda: (now := session.get()).get("lost_work") and now["lifecycle"] == "live")
    assert session.answer("run: cat kept; ls lost 2>/dev/null; true") == "saved\n"
