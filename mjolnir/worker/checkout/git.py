"""Running Git so that it never prompts, and nothing inherited steers it."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, cast

from mjolnir.protocol.frames import ErrorCode, WireError
from mjolnir.system.paths import CHUNK_BYTES

OBJECT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")

# These say who the user is and how to reach a remote. Every other GIT_ variable is dropped.
_INHERITED = re.compile(
    r"GIT_(SSH|SSL_|PROXY_|HTTP_|LFS_|ALLOW_PROTOCOL|EXEC_PATH|(AUTHOR|COMMITTER)_(NAME|EMAIL)"
    r"|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_|VALUE_))"
)
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "LC_ALL": "C",
}
_SETTINGS = (
    "checkout.workers=0",
    "color.ui=false",
    "core.fsmonitor=",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "diff.suppressBlankEmpty=false",
    "gc.auto=0",
    "init.defaultRefFormat=files",
    "maintenance.auto=false",
    "submodule.recurse=false",
)
# A repository's files that a variable can put elsewhere. A setting can do so for its hooks.
_MOVABLE = {"index": "GIT_INDEX_FILE", "objects": "GIT_OBJECT_DIRECTORY", "hooks": "GIT_DIR"}
_CREDENTIALS = re.compile(r"(https?://)[^/\s]*@|(://[^/\s:@]*):[^/\s]*(?=@)", re.IGNORECASE)
_NO_ROOM = re.compile(
    r"No space left on device|quota exceeded|Out of diskspace"
    r"|nable to write (new.index file|file '[^']*'(?!:))"
)
_EMPTY_TREES = {
    "sha1": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}


class GitError(WireError):
    def __init__(self, command: str, status: int, stderr: bytes) -> None:
        lines = without_credentials(stderr.decode(errors="replace")).splitlines()
        said = [line.strip() for line in lines if line.strip() and not line.startswith("hint:")]
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self.reason = " ".join(said)[-2000:] or str(ending)
        code: ErrorCode = "full" if _NO_ROOM.search(self.reason) else "failed"
        super().__init__(code, f"git {command} failed: {self.reason}")


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub(r"\1\2", text)


def joined(items: Iterable[str], terminator: str = "\0") -> bytes:
    return os.fsencode("".join(item + terminator for item in items))


def ignore_rules(paths: Iterable[str]) -> bytes:
    """Lines to add to `info/exclude`, for these paths and no others."""
    rules = ["/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in paths]
    return b"\n" + joined(sorted(rules), "\n")


class Git:
    """Git, run in one directory."""

    def __init__(
        self,
        path: str,
        environment: Mapping[str, str] | None = None,
        hooks: str | None = os.devnull,
    ) -> None:
        self.path = path
        self._environment = dict(environment or {})
        self._hooks = hooks

    @classmethod
    def at(cls, path: str) -> Git:
        """The repository whose top level is `path`, and never one further up."""
        directory = os.path.join(path, ".git")
        if not os.path.exists(directory):
            raise WireError("refused", f"{path} is no longer a Git repository")
        return cls(path, {"GIT_DIR": directory, "GIT_WORK_TREE": path})

    @classmethod
    def create(cls, path: str, object_format: str, bare: bool = False) -> Git:
        os.makedirs(path, exist_ok=True)
        options = ["--bare", "--template="] if bare else []
        cls(path).run("init", "--quiet", f"--object-format={object_format}", *options)
        return cls(path, {"GIT_DIR": path}) if bare else cls.at(path)

    def using(self, **environment: str) -> Git:
        return Git(self.path, {**self._environment, **environment}, self._hooks)

    def with_hooks(self, directory: str | None) -> Git:
        """Otherwise no hook runs. None leaves the choice to the repository's settings."""
        return Git(self.path, self._environment, directory)

    def in_work_tree(self, path: str) -> Git:
        """The same repository and index, with another directory for its files."""
        return Git(path, {**self._environment, "GIT_WORK_TREE": path}, self._hooks)

    def attempt(
        self, *arguments: str, feed: bytes = b"", seconds: float | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        with self._start(arguments) as process:
            try:
                stdout, stderr = process.communicate(feed, seconds)
            finally:
                process.terminate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def run(self, *arguments: str, feed: bytes = b"") -> bytes:
        ended = self.attempt(*arguments, feed=feed)
        if ended.returncode:
            raise GitError(_command(arguments), ended.returncode, ended.stderr)
        return ended.stdout

    def text(self, *arguments: str, feed: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, feed=feed)).removesuffix("\n")

    def lines(self, *arguments: str, feed: bytes = b"") -> list[str]:
        return os.fsdecode(self.run(*arguments, feed=feed)).split("\n")[:-1]

    def records(self, *arguments: str, feed: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*arguments, feed=feed)).split("\0")[:-1]

    def ask(self, *arguments: str) -> str | None:
        """The answer of a command that exits with 1 to say that there is none."""
        ended = self.attempt(*arguments)
        if ended.returncode not in (0, 1):
            raise GitError(_command(arguments), ended.returncode, ended.stderr)
        return None if ended.returncode else os.fsdecode(ended.stdout).removesuffix("\n")

    def stream(self, *arguments: str, feed: Iterable[bytes] = ()) -> Iterator[bytes]:
        """The output, in pieces, of a command that reads all its input before it writes."""
        with self._start(arguments) as process:
            pipes = process.stdin, process.stdout, process.stderr
            stdin, stdout, stderr = cast("tuple[IO[bytes], ...]", pipes)
            said: list[bytes] = []
            listener = threading.Thread(target=lambda: said.append(stderr.read()), daemon=True)
            listener.start()
            try:
                with suppress(BrokenPipeError), stdin:
                    stdin.writelines(feed)
                yield from iter(lambda: stdout.read(CHUNK_BYTES), b"")
                process.wait()
            finally:
                process.terminate()
            listener.join()
        if process.returncode:
            raise GitError(_command(arguments), process.returncode, b"".join(said))

    def commit(self, revision: str) -> str | None:
        """The commit that a revision names, if it names one."""
        if revision.startswith(("-", "^")) or "\0" in revision:
            return None
        # In two steps, because a suffix would become part of a search such as `:/fix`.
        if revision.startswith(":/"):
            revision = self.ask("rev-parse", "--quiet", "--verify", revision) or ""
        ended = self.attempt("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}")
        found = ended.stdout.decode(errors="replace").strip()
        return found if ended.returncode == 0 and OBJECT_ID.fullmatch(found) else None

    def head(self) -> str | None:
        return self.ask("rev-parse", "--quiet", "--verify", "HEAD")

    def branch(self) -> str | None:
        ref = self.ask("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def refs(self, *prefixes: str) -> dict[str, str]:
        """Each ref's object id, or for a symbolic ref the name that it points at."""
        value = "%(if)%(symref)%(then)%(symref)%(else)%(objectname)%(end)"
        listed = self.lines("for-each-ref", f"--format=%(refname) {value}", *prefixes)
        return dict(line.split(" ") for line in listed)

    def set_refs(self, refs: Mapping[str, str]) -> None:
        """Set refs to values such as `refs` gives."""
        symbolic = {name: to for name, to in refs.items() if to.startswith("refs/")}
        updates = [f"update {name}\0{to}\0" for name, to in refs.items() if name not in symbolic]
        if updates:
            self.run("update-ref", "--no-deref", "-z", "--stdin", feed=joined(updates))
        for name, target in symbolic.items():
            self.run("symbolic-ref", name, target)

    def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, descendant) is not None

    def is_branch_name(self, name: str) -> bool:
        if name.startswith("-") or name in ("HEAD", "@") or "\0" in name:
            return False
        return self.ask("check-ref-format", f"refs/heads/{name}") is not None

    def present(self, names: Iterable[str]) -> list[str]:
        """The full ids of those of the objects that the repository has."""
        found = self.lines("cat-file", "--batch-check=%(objectname)", feed=joined(names, "\n"))
        return sorted(set(filter(OBJECT_ID.fullmatch, found)))

    def changed_paths(self) -> list[str]:
        """Whatever `git status` lists, file by file."""
        options = ("--untracked-files=all", "--ignore-submodules=none", "--no-renames")
        return [record[3:] for record in self.records("status", "--porcelain", "-z", *options)]

    def ignored(self, paths: Iterable[str]) -> list[str]:
        """Those of them that are ignored and not tracked, whether or not they exist."""
        found = self.attempt("check-ignore", "-z", "--stdin", feed=joined(paths)).stdout
        return os.fsdecode(found).split("\0")[:-1]

    def file(self, name: str) -> str:
        """Where the repository keeps one of its own files, such as `index`."""
        directory = self._environment.get("GIT_DIR", "")
        is_plain = os.path.isdir(directory) and not os.path.exists(f"{directory}/commondir")
        if is_plain and _MOVABLE.get(name.partition("/")[0], "") not in self._environment:
            return os.path.join(directory, name)
        return os.path.join(self.path, self.text("rev-parse", "--git-path", name))

    def object_format(self) -> str:
        return self.text("rev-parse", "--show-object-format")

    def empty_tree(self) -> str:
        return _EMPTY_TREES[self.object_format()]

    def pack(self, wanted: Iterable[str], known: Iterable[str] = ()) -> Iterator[bytes]:
        """A pack of all that `wanted` reaches and `known` does not."""
        revisions = joined([*wanted, *(f"^{name}" for name in known)], "\n")
        # Git maps packs and searches for deltas in memory, by default without a useful bound.
        return self.stream(
            *("-c", "core.bigFileThreshold=16m", "-c", "pack.windowMemory=32m"),
            *("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset"),
            feed=[revisions],
        )

    def add_pack(self, pack: Iterable[bytes], *options: str) -> None:
        arguments = ("-c", "core.bigFileThreshold=16m", "index-pack", "--stdin", *options)
        for _ in self.stream(*arguments, feed=pack):
            pass

    def _start(self, arguments: Sequence[str]) -> subprocess.Popen[bytes]:
        settings = (*_SETTINGS, f"core.hooksPath={self._hooks}") if self._hooks else _SETTINGS
        argv = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("GIT_") or _INHERITED.match(name)
        }
        environment = {**inherited, **_ENVIRONMENT, **self._environment}
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                argv, cwd=self.path, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except FileNotFoundError as error:
            if error.filename != "git":
                raise
            raise WireError("failed", "git is not installed, or not on the PATH") from None


def _command(arguments: Sequence[str]) -> str:
    return next(word for word in arguments if not word.startswith("-") and "=" not in word)
