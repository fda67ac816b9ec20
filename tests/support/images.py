"""A small image made of this machine's own Python, Git and shell, so no registry is needed."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

IMAGE = "localhost/mjolnir-test:1"
# The same files, with EDITION=2 in the environment.
NEWER_IMAGE = "localhost/mjolnir-test:2"

_PROGRAMS = (
    "python3 git sh basename cat chmod cp cut dirname echo env false grep head id ln ls mkdir mv "
    "printf readlink rm sed seq sleep sort stat tail tar test touch tr true uname wc"
)
_NEEDLESS = re.compile(r"/(test|idlelib|tkinter|ensurepip|config-[^/]*|(site|dist)-packages)$")
_PYTHON = "/usr/bin/python3"


def why_no_image():
    if not (os.path.exists(_PYTHON) and _which("git") and _which("ldd")):
        return "the test image is made from a Linux system's own python3 and git"
    return None


@contextmanager
def cached(name):
    """A path that is kept between runs, which only one process at a time is given."""
    versions = [os.stat(each).st_mtime for each in (_PYTHON, _which("git"))]
    key = hashlib.sha256(repr((_PROGRAMS, versions)).encode()).hexdigest()[:8]
    directory = Path(tempfile.gettempdir(), f"mjolnir-test-images-{os.getuid()}-{key}")
    directory.mkdir(mode=0o700, exist_ok=True)
    with open(directory / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield directory / name


def add_images(engine):
    context = engine.root / "context"
    context.mkdir()
    (context / "Dockerfile").write_text(f"FROM {IMAGE}\nENV EDITION=2\n")
    engine("import", "--change", "ENV PATH=/usr/bin:/bin", root_archive(), IMAGE)
    engine("build", "--tag", NEWER_IMAGE, context)


def root_archive():
    """The image's files, for any engine's `import`."""
    with cached("root.tar") as path:
        if not path.exists():
            _write(path.with_suffix(".partial")).rename(path)
        return path


def _write(path):
    library = _output(_PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))")
    helpers = _output(_which("git"), "--exec-path")
    programs = {name: _which(name) for name in _PROGRAMS.split()}
    linked = _output("ldd", *programs.values(), *Path(library).glob("lib-dynload/*.so"))
    shared = set(re.findall(r"(/\S+) \(0x", linked))
    with tarfile.open(path, "w") as archive:
        for name, program in programs.items():
            archive.add(os.path.realpath(program), f"usr/bin/{name}")
        for each in shared:
            archive.add(os.path.realpath(each), each)
        for tree in (library, helpers, "/usr/share/git-core"):
            archive.add(tree, filter=lambda entry: None if _NEEDLESS.search(entry.name) else entry)
        for name in ("git-upload-pack", "git-receive-pack"):
            _add(archive, f"usr/bin/{name}", type=tarfile.SYMTYPE, linkname="git")
        _add(archive, "bin", type=tarfile.SYMTYPE, linkname="usr/bin")
        _add(archive, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
    return path


def _add(archive, name, **fields):
    entry = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(entry, field, value)
    archive.addfile(entry)


def _which(program):
    return shutil.which(program, path="/usr/bin:/bin")


def _output(*argv):
    return subprocess.check_output(argv, text=True, env={"PATH": os.defpath}).strip()
