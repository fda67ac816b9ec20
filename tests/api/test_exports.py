import io
import threading
import zipfile
from urllib.parse import unquote_plus

import pytest

from tests.support.daemon import Daemon
from tests.support.repositories import commit, contents, git, make_repository, write
from tests.support.sessions import MESSY_WORK, create_session, creation, start_session

COMMIT = "run: echo work > w.txt && git add w.txt && git commit -qm work"


def export(session, kind, **fields):
    return session.request("POST", "/export", {"kind": kind, **fields})


def test_a_patch_applies_with_its_binary_files(session, project):
    session.answer(MESSY_WORK)
    git(project, "apply", feed=export(session, "patch").body)
    assert contents(project) == contents(session.directory)


@pytest.mark.slow
def test_a_bundle_needs_commits_and_outlives_the_checkout(session, project, tmp_path):
    assert export(session, "bundle").status == 409
    session.answer(COMMIT)
    head, live = git(session.directory, "rev-parse", "HEAD"), export(session, "bundle")
    assert live.headers["Content-Disposition"] == (
        f'attachment; filename="{session.id}-project.bundle"'
    )
    session.suspend()
    for reply in (live, export(session, "bundle")):
        (tmp_path / "work.bundle").write_bytes(reply.body)
        git(project, "bundle", "verify", tmp_path / "work.bundle")
        assert head in git(project, "bundle", "list-heads", tmp_path / "work.bundle")
    assert session.get()["lifecycle"] == "suspended"
    assert export(session, "branch", branch="late").status == 409


@pytest.mark.slow
def test_a_branch_is_pushed_only_from_an_idle_session_under_a_valid_name(session, project):
    session.answer(COMMIT)
    assert export(session, "branch", branch="review/one").json == {
        "branch": "review/one",
        "remote": "origin",
    }
    assert git(project, "show", "review/one:w.txt") == "work"
    for name in ("--force", "a..b", "", "a\0b"):
        assert export(session, "branch", branch=name).status == 409
    assert export(session, "branch").status == 400
    session.prompt("hang")
    session.until_said("working")
    assert export(session, "branch", branch="mid-turn").status == 409
    assert export(session, "bundle").status == 409
    assert session.request("PUT", "/files?path=a", b"x").status == 409


def test_an_upload_lands_where_a_read_finds_it(session):
    path, data = "/files?path=in/%E2%9C%93+a.bin", bytes(range(256)) * 2**16
    assert session.request("PUT", path, data).json == {"path": "in/✓ a.bin", "bytes": 2**24}
    read = session.request("GET", path)
    assert (read.body, read.headers["Content-Type"]) == (data, "application/octet-stream")
    assert unquote_plus(read.headers["x-mj-fetched-path"]) == f"{session.directory}/in/✓ a.bin"
    assert session.request("PUT", path, b"new").status == 409
    assert session.request("PUT", f"{path}&overwrite=true", b"").json["bytes"] == 0
    assert session.request("PUT", "/files?path=big", data + b"x").status == 413

    [entry] = session.get("/files?path=in&list=true")["entries"]
    assert (entry["name"], entry["kind"], entry["size"]) == ("✓ a.bin", "file", 0)
    archive = session.request("GET", "/files?path=in")
    assert archive.headers["Content-Type"] == "application/zip"
    assert any("✓ a.bin" in name for name in zipfile.ZipFile(io.BytesIO(archive.body)).namelist())
    assert session.answer("say: the gate is open again")


@pytest.mark.slow
def test_an_upload_waits_for_a_link_that_is_coming_back(own, project):
    session = start_session(own, project)
    worker = session.worker
    worker.suspend()
    own.kill()
    own.start()
    assert not session.get()["is_idle"]
    threading.Timer(0.5, worker.resume).start()
    assert session.request("PUT", "/files?path=a", b"x").status == 200


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", "", 400),
        ("GET", "missing", 409),
        ("GET", "/etc/passwd", 409),
        ("PUT", "/tmp/absolute", 400),
        ("PUT", "../outside", 409),
    ],
)
def test_a_path_past_the_boundary_is_refused(session, method, path, status):
    body = b"x" if method == "PUT" else None
    assert session.request(method, f"/files?path={path}", body).status == status


def test_apply_brings_work_home_and_a_conflict_changes_nothing(session, project):
    session.answer(f"{COMMIT} && echo theirs > README.md")
    write(project, {"README.md": "mine\n"})
    before = contents(project)
    refused = session.request("POST", "/apply", {"directory": str(project), "mode": "commits"})
    assert (refused.status, "README.md" in refused.json["error"]) == (409, True)
    assert contents(project) == before
    git(project, "checkout", "README.md")
    session.suspend()
    assert session.post("/apply", directory=str(project), mode="commits")["commits"] == 1
    assert git(project, "status", "--short") == " M README.md"


def test_a_session_can_start_from_uncommitted_changes(shared, project):
    write(project, {"README.md": "edited\n", "new.txt": "new\n"})
    body = creation(shared, project, include_uncommitted=True)
    assert "notice" not in shared.call("POST", "/sessions", body)
    session = start_session(shared, project, include_uncommitted=True)
    assert contents(session.directory) == contents(project)


@pytest.fixture(scope="module")
def bundled(tmp_path_factory):
    root = tmp_path_factory.mktemp("bundled")
    web, api = make_repository(root / "web"), make_repository(root / "api", {"api.py": "api\n"})
    entry = '{{ id = "{0.name}", local = "{0}", destination = "{0.name}" }}'.format
    config = (
        f'[bundles.web]\nprimary_repo = "web"\nrepositories = [{entry(web)}]\n'
        f'[bundles.both]\nprimary_repo = "web"\nrepositories = [{entry(web)}, {entry(api)}]\n'
    )
    with Daemon(root / "daemon", config) as daemon:
        daemon.early = git(web, "rev-parse", "HEAD")
        daemon.late = commit(web, {"late.txt": ""})
        yield daemon


@pytest.mark.slow
def test_a_bundle_starts_at_an_exact_commit_on_a_new_branch_beside_its_siblings(bundled):
    session = start_session(bundled, bundle_id="both", at=bundled.early, branch="town/run")
    shown = session.get()
    assert (shown["at"], shown["base"], shown["branch"]) == (*[bundled.early] * 2, "town/run")
    assert git(session.directory, "log", "-1", "--format=%H%d").startswith(
        f"{bundled.early} (HEAD -> town/run"
    )
    assert session.request("GET", "/files?path=../api/api.py").body == b"api\n"
    session.answer("run: echo more >> ../api/api.py")
    session.suspend()
    session.resume()
    assert session.answer("run: cat ../api/api.py") == "api\nmore\n"


@pytest.mark.slow
def test_a_session_without_later_history_cannot_be_given_it(bundled):
    session = start_session(bundled, bundle_id="web", at=bundled.early, no_later_history=True)
    assert session.get()["no_later_history"] is True
    assert git(session.directory, "cat-file", "-t", bundled.late, check=False) == ""
    assert session.request("POST", "/move", {"profile_id": "shell"}).status == 409
    assert session.request("POST", "/fork").status == 409
    session.suspend()
    assert session.request("POST", "/resume").status == 409


@pytest.mark.parametrize(
    "fields",
    [
        {"bundle_id": "web", "at": "main"},
        {"bundle_id": "web", "at": "abc1234"},
        {"project_directory": "/", "at": "a" * 40},
        {"bundle_id": "web", "at": "a" * 40, "create_managed_worktree": False},
        {"bundle_id": "web", "no_later_history": True},
        {"bundle_id": "web", "at": "a" * 40, "base": "main", "no_later_history": True},
        {"bundle_id": "both", "at": "a" * 40, "no_later_history": True},
    ],
)
def test_a_starting_point_that_cannot_be_right_is_refused(bundled, fields):
    assert bundled.request("POST", "/sessions", creation(bundled, **fields)).status == 400


@pytest.mark.parametrize("fields", [{"at": "a" * 40}, {"branch": "--orphan"}, {"base": "absent"}])
def test_a_starting_point_that_does_not_exist_fails_the_launch(bundled, fields):
    ended = create_session(bundled, bundle_id="web", **fields).wait()
    assert ended["outcome"] == "error"
    assert next(iter(fields.values())) in ended["message"]
