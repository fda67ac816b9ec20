"""Real Git repositories for tests, and a way to run the checkout jobs on them."""

import os
import stat
import subprocess
from pathlib import Path

from tests.support.jobs import run_job

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": os.devnull,
    "LC_ALL": "C.UTF-8",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_EDITOR": "true",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}


def git(directory, *arguments, check=True, feed=b"", **environment):
    """Run Git with none of this machine's configuration, and give its output."""
    ended = subprocess.run(
        ["git", "-c", "protocol.file.allow=always", "-c", "gc.auto=0", *map(str, arguments)],
        cwd=directory,
        env={**ENVIRONMENT, **environment},
        input=feed,
        capture_output=True,
    )
    assert not (check and ended.returncode), ended.stderr.decode(errors="replace")
    return os.fsdecode(ended.stdout).removesuffix("\n")


def write(directory, files):
    """Write {path: text or bytes}."""
    for name, content in files.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def commit(directory, files, message="Change"):
    """Write and commit files, and give the commit's id."""
    write(directory, files)
    git(directory, "--literal-pathspecs", "add", "--force", "--", *files)
    git(directory, "commit", "--quiet", "--allow-empty", "--message", message)
    return git(directory, "rev-parse", "HEAD")


def make_repository(path, files=None):
    """A repository on `main`, with one commit unless `files` is empty."""
    path.mkdir(parents=True)
    git(path, "init", "--quiet", "--initial-branch=main")
    files = {"README.md": "hello\n"} if files is None else files
    if files:
        commit(path, files, "First")
    return path


def status(directory):
    """`git status` in full, without refreshing the index."""
    options = ("--porcelain=v2", "--branch", "--untracked-files=all")
    return git(directory, "--no-optional-locks", "status", *options)


def contents(directory, with_git=False):
    """Every file's mode and bytes, and every link's target."""
    found = {}
    for parent, directories, names in os.walk(directory):
        if not with_git:
            directories[:] = [name for name in directories if name != ".git"]
        for path in (Path(parent, name) for name in directories + names):
            name = str(path.relative_to(directory))
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file() and (with_git or path.name != ".git"):
                found[name] = (stat.S_IMODE(path.stat().st_mode), path.read_bytes())
    return found


def top(checkout):
    """The primary repository's directory."""
    return Path(next(each["path"] for each in checkout["repositories"] if each["primary"]))


class Machine:
    """Runs jobs with a home and a temporary directory of its own."""

    def __init__(self, archive, directory):
        self.archive = archive
        self.directory = directory
        self.home = directory / "home"
        self.temporary = directory / "tmp"
        self.home.mkdir(parents=True)
        self.temporary.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def run(self, job, data=None, **request):
        request = {k: str(v) if isinstance(v, Path) else v for k, v in request.items()}
        return run_job(self.archive, job, request, data, self.environment)

    def selection(self, *sources, root="checkout", **fields):
        repositories = [
            {"id": name, "source": str(source), "destination": name, "primary": not position}
            for position, source in enumerate(sources)
            for name in [Path(source).name]
        ]
        return {"root": str(self.directory / root), "repositories": repositories, **fields}

    def prepare(self, *sources, **fields):
        """A checkout of these sources. The first is the primary one."""
        return self.run("prepare", **self.selection(*sources, **fields)).result["checkout"]


class CheckpointJobs(Machine):
    """The daemon's machine. It takes checkpoints of a target, and keeps the latest."""

    def __init__(self, archive, directory, target):
        super().__init__(archive, directory)
        self.target = target
        self.saved = directory / "checkpoint.zip"
        self.store = directory / "store"

    def on_checkpoint(self, job, **request):
        return self.run(job, archive=self.saved, store=self.store, **request).result

    def checkpoint(self, checkout, **request):
        """Capture, fill the store and verify. Gives the size of the history that was sent."""
        captured = self.target.run("capture", checkout=checkout, **request)
        self.saved.write_bytes(captured.data)
        history = b""
        if wants := self.on_checkpoint("store_lacks")["wants"]:
            history = self.target.run("store_send", checkout=checkout, wants=wants).data
            write(self.directory, {"history": history})
            self.run("store_add", store=self.store, wants=wants, path=self.directory / "history")
        self.on_checkpoint("verify", sha256=captured.result["sha256"], checkout=checkout)
        return len(history)

    def restore(self, checkout, root="restored", **request):
        """Restore on the target through a stream, and give the result."""
        output = self.directory / "supply"
        self.on_checkpoint("pack_saved", output=output, native_only=request.get("native_only"))
        root = self.target.directory / root
        data = output.read_bytes()
        return self.target.run("restore", data, checkout=checkout, root=root, **request).result


def git_state(directory):
    """All that a checkpoint promises to bring back of one repository."""
    return {
        "files": contents(directory),
        "status": status(directory),
        "index": git(directory, "ls-files", "--stage", "-v"),
        "refs": git(directory, "for-each-ref", "--format=%(refname) %(objectname) %(upstream)"),
        "stashes": git(directory, "stash", "list", "--date=raw", "--format=%H %gd %gn %gs"),
    }
