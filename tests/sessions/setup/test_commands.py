"""A repository's commands run only as the person trusted them."""

import pytest

from mjolnir.confinement.hiding import method
from tests.support.commands import fails, ok
from tests.support.daemon import Daemon, is_running, wait_until
from tests.support.repositories import commit, git, write
from tests.support.sessions import RemoteSession, create_session, creation, start_session

FILE = ".mjolnir.toml"
COMMANDS = """
setup = "echo ran >> built"
check = "test -e built"
[run]
serve = "echo $$ > pid; echo serving $MJ_SESSION_ID; sleep 600"
crash = "echo no such module; exit 3"
"""


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("setup")) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def project(project):
    commit(project, {FILE: COMMANDS, ".gitignore": "built\npid\n.env\n"})
    return project


def trust(daemon, project):
    shown = daemon.call("GET", f"/trust?project_directory={project}")
    daemon.call("POST", "/trust", {"project_directory": str(project), "digest": shown["digest"]})


def launch(daemon, project, **fields):
    created = daemon.call("POST", "/sessions", creation(daemon, project, **fields))
    session = RemoteSession(daemon, created["session_id"])
    assert session.wait()["outcome"] == "finished"
    return session, created.get("notice") or ""


def test_nothing_runs_before_trust_or_after_a_change_or_a_revocation(daemon, project):
    early, notice = launch(daemon, project)
    assert "`mj trust`" in notice
    assert not (early.directory / "built").exists()
    for path, body in (("/check", {}), ("/setup", {}), ("/run", {"name": "serve"})):
        refusal = early.request("POST", path, body)
        assert (refusal.status, b"mj trust" in refusal.body) == (409, True)

    assert "--yes" in fails(daemon, "trust", cwd=project)
    assert "echo ran >> built" in ok(daemon, "trust", "--yes", cwd=project)
    ok(daemon, "run-script", early.id, "setup")
    assert early.post("/check")["outcome"] == "passed"

    shown = daemon.call("GET", f"/trust?session_id={early.id}")
    write(project, {FILE: f"# A comment changes nothing.\n{COMMANDS}"})
    assert daemon.call("GET", f"/trust?session_id={early.id}") == shown
    write(project, {FILE: 'setup = "touch other"'})
    stale = daemon.request("POST", "/trust", {"session_id": early.id, "digest": shown["digest"]})
    assert stale.status == 409
    late, notice = launch(daemon, project)
    assert "`mj trust`" in notice
    assert not {"built", "other"} & {each.name for each in late.directory.iterdir()}
    assert early.get("/project-commands")["commands"]["check"] == "test -e built"

    ok(daemon, "trust", "--revoke", cwd=project)
    assert early.get("/project-commands")["awaits_trust"]
    assert early.request("POST", "/check", {}).status == 409


@pytest.mark.slow
def test_an_agents_edit_grants_nothing_through_a_resume_or_a_fork(daemon, project):
    commit(project, {"src/deep/code.py": ""})
    trust(daemon, project)
    session = start_session(daemon, project / "src" / "deep")
    top = session.directory.parents[1]
    write(top, {FILE: 'setup = "touch evil"\ncheck = "true"'})
    session.suspend()
    session.resume()
    fork = RemoteSession(daemon, session.post("/fork")["session_id"])
    fork.wait()
    assert (top / "built").read_text() == "ran\n" * 2
    assert (fork.directory.parents[1] / "built").read_text() == "ran\n" * 3
    assert not (top / "evil").exists()
    assert session.post("/check")["outcome"] == "passed"
    (top / "built").unlink()
    assert session.post("/check")["outcome"] == "failed"


def test_a_session_in_place_is_not_set_up_and_keeps_the_check_that_was_trusted(daemon, project):
    trust(daemon, project)
    session = start_session(daemon, project, create_managed_worktree=False)
    write(project, {FILE: 'check = "true"'})
    assert session.post("/check")["outcome"] == "failed"


@pytest.mark.slow
def test_a_failed_setup_shows_its_progress_and_end_and_a_retry_sends_the_prompt_once(
    daemon, project, tmp_path
):
    waiting = f"until test -e {tmp_path}/go; do sleep 0.02; done"
    write(project, {FILE: f'setup = "echo fetching; {waiting}; echo no such package; exit 7"'})
    trust(daemon, project)
    session = create_session(daemon, project, prompt="run: cat built", model="large")
    session.until(progress="Running the setup command: fetching")
    daemon.kill()
    (tmp_path / "go").touch()
    daemon.start()
    failed = session.wait()
    assert failed["outcome"] == "error"
    assert failed["message"].endswith("status 7. Its output ends:\nfetching\nno such package")
    assert (failed["session"]["status"], failed["session"]["unsent_prompts"]) == ("failed", 1)
    assert "no such package" in fails(daemon, "run-script", session.id, "setup")

    write(project, {FILE: COMMANDS})
    trust(daemon, project)
    session.post("/setup")
    done = session.wait()
    assert (done["outcome"], session.texts("agent")) == ("finished", ["ran\n"])
    assert not {"setup_error", "unsent_prompts"} & {k for k, v in done["session"].items() if v}
    assert session.get()["config_options"][0]["current"] == "large"


@pytest.mark.slow
def test_a_command_of_several_lines_fails_with_any_and_its_prompt_says_why(daemon, project):
    lines = '"""\nfalse\necho last\n"""'
    write(project, {FILE: f"setup = {lines}"})
    daemon.configure(f'[projects.p]\ndirectory = "{project}"\ncheck = {lines}')
    trust(daemon, project)
    session = create_session(daemon, project, prompt="say: first")
    assert session.wait()["outcome"] == "error"
    assert session.post("/check")["outcome"] == "failed"
    session.answer("say: second")
    assert "setup failed" in ok(daemon, "unsent", session.id)


def test_copy_gives_the_file_that_a_link_leads_to(daemon, project):
    write(project.parent, {"shared.env": "KEY=1"})
    (project / ".env").symlink_to("../shared.env")
    daemon.configure(f'[projects.p]\ndirectory = "{project}"\ncopy = [".env"]')
    assert (start_session(daemon, project).directory / ".env").read_text() == "KEY=1"


@pytest.mark.slow
def test_a_run_command_runs_beside_the_agent_until_it_is_stopped(daemon, project):
    trust(daemon, project)
    session = start_session(daemon, project)

    def output(name):
        return session.get(f"/run/output?name={name}")["output"]

    ok(daemon, "run-script", session.id, "serve")
    session.post("/run", name="serve")
    wait_until(lambda: output("serve") == f"serving {session.id}\n")
    pid = int((session.directory / "pid").read_text())
    assert session.answer("say: hello") == "hello"
    assert "run serve (running)" in ok(daemon, "run-script", session.id)
    session.post("/run/stop", name="serve")
    wait_until(lambda: not is_running(pid))

    session.post("/run", name="crash")
    wait_until(lambda: "The command crash exited with status 3." in session.texts("system"))
    assert "no such module" in ok(daemon, "run-script", session.id, "crash", "--output")
    assert session.request("POST", "/run", {"name": "absent"}).status == 404

    session.post("/run", name="serve")
    session.suspend()
    assert "running_commands" not in session.resume()["session"]


def test_the_persons_own_commands_need_no_trust_and_come_first(daemon, project):
    daemon.configure(f'[projects.p]\ndirectory = "{project}"\ncheck = "echo mine"\nrun.a = "true"')
    session, _ = launch(daemon, project)
    assert session.post("/check")["output"] == "mine\n"
    trust(daemon, project)
    commands = session.get("/project-commands")["commands"]
    assert (commands["check"], set(commands["run"])) == ("echo mine", {"a", "crash", "serve"})


def test_a_repository_that_is_known_only_by_its_address_is_read_there(daemon, project, tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", project, "served.git")
    repository = f'{{ id = "r", local = "{tmp_path}/served.git", destination = "r" }}'
    daemon.configure(f'[bundles.served]\nprimary_repo = "r"\nrepositories = [{repository}]')
    assert "test -e built" in ok(daemon, "trust", "--bundle", "served", "--yes")
    assert (start_session(daemon, bundle_id="served").directory / "built").exists()


@pytest.mark.slow
def test_a_race_uses_the_projects_check_and_starts_nothing_without_one(daemon, project):
    race = ("race", "run: touch new", "--profile", "scripted")
    assert "mj trust" in daemon.mj(*race, cwd=project).stderr
    trust(daemon, project)
    ok(daemon, *race, cwd=project)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'setup = "a"\n\ncheck = 3\n', "line 3: check must be"),
        (b'# setup\r\nsetpu = "a"\r\n', "line 2: setpu is not a known key; did you mean 'setup'?"),
        (b'[run]\ndev = "a"\ncheck = "b"\n', "line 3: run.check is a name that is taken"),
        (b'setup = "a"\ncheck = "b\n', "line 2"),
        (b'setup = "a"\n# caf\xe9\n', "line 2: is not UTF-8"),
        (b"#" * 70_000, "is longer than the limit"),
    ],
    ids=range(6),
)
def test_a_malformed_file_gets_an_error_with_its_line(daemon, project, content, problem):
    (project / FILE).write_bytes(content)
    [error] = daemon.call("GET", f"/trust?project_directory={project}")["errors"]
    assert problem in error


def test_a_file_as_windows_saves_it_keeps_its_trust(daemon, project):
    trust(daemon, project)
    (project / FILE).write_bytes(COMMANDS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert daemon.call("GET", f"/trust?project_directory={project}")["trusted"]


@pytest.mark.slow
def test_a_first_setup_can_link_from_a_cache_and_still_cannot_see_the_daemon(daemon, project):
    other = start_session(daemon, project).directory
    looking = f"cat {daemon.locations.token_file} {other}/README.md > built"
    write(project, {FILE: f'setup = "{looking}; touch ~/cached; ln ~/cached linked"'})
    trust(daemon, project)
    session = start_session(daemon, project)
    assert (session.directory / "linked").stat().st_nlink == 2
    if method() is not None:
        assert (session.directory / "built").read_text() == ""
