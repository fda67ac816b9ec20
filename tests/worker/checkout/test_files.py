import io
import json
import os
import stat
import zipfile

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import contents, make_repository, top, write

LIMIT = 16 * 2**20


def refusal(machine, job, data=None, **request):
    with pytest.raises(WireError) as raised:
        machine.run(job, data, **request)
    return raised.value.code, str(raised.value)


def test_a_file_is_fetched_by_any_path_that_stays_inside(machine, checkout):
    app = top(checkout) / "src/app.py"
    (top(checkout) / "link").symlink_to("src")
    for path in ("src/app.py", "src/../src/app.py", "link/app.py", app):
        run = machine.run("fetch", checkout=checkout, path=path)
        assert (run.data, run.result["kind"], run.result["path"]) == (
            b"one\ntwo\n",
            "file",
            str(app),
        )


def test_a_directory_is_a_zip_with_links_as_links(machine, checkout):
    directory = top(checkout) / "src"
    (directory / "link").symlink_to("/elsewhere")
    (directory / "empty").mkdir()
    os.mkfifo(directory / "fifo")
    os.utime(directory / "app.py", (0, 0))
    write(directory, {"odd\udcff": ""})
    run = machine.run("fetch", checkout=checkout, path="src")
    archive = zipfile.ZipFile(io.BytesIO(run.data))
    assert (run.result["kind"], archive.namelist()) == (
        "zip",
        ["app.py", "empty/", "link", "odd\\xff"],
    )
    assert stat.S_ISLNK(archive.getinfo("link").external_attr >> 16)
    assert (archive.read("link"), archive.read("app.py")) == (b"/elsewhere", b"one\ntwo\n")


def test_a_listing_is_in_name_order_and_a_file_lists_itself(machine, checkout):
    directory = top(checkout) / "src"
    (directory / "a-link").symlink_to("app.py")
    os.mkfifo(directory / "fifo")
    os.utime(directory / "app.py", (0, 86400))
    listing = json.loads(machine.run("fetch", checkout=checkout, path="src", list=True).data)
    link, app, fifo = listing["entries"]
    assert listing["path"] == str(directory)
    assert (link["kind"], link["target"], fifo["kind"]) == ("symlink", "app.py", "other")
    assert app == {"name": "app.py", "kind": "file", "size": 8, "modified": "1970-01-02T00:00:00Z"}
    itself = machine.run("fetch", checkout=checkout, path="src/app.py", list=True).data
    assert json.loads(itself)["entries"] == [app]


def test_the_boundary_holds_after_links_are_resolved(machine, checkout, source):
    (top(checkout) / "out").symlink_to(source)
    (top(checkout) / "loop").symlink_to("loop")
    os.mkfifo(top(checkout) / "fifo")
    for path in ("..", "out/README.md", source / "README.md", "absent", "loop", "fifo"):
        assert refusal(machine, "fetch", checkout=checkout, path=path)[0] == "refused"
    assert refusal(machine, "fetch", checkout=checkout, path="")[0] == "invalid"
    write(machine.temporary, {"probe": "seen"})
    assert machine.run("fetch", checkout=checkout, path=machine.temporary / "probe").data == b"seen"
    allowed = machine.run(
        "fetch", checkout=checkout, path="out/README.md", also_allowed=[str(source)]
    )
    assert allowed.data == b"hello\n"


def test_a_sibling_repository_is_within_reach(machine, source, tmp_path):
    checkout = machine.prepare(source, make_repository(tmp_path / "other"))
    machine.run("put", b"x", checkout=checkout, path="../other/new", bytes=1)
    assert machine.run("fetch", checkout=checkout, path="../other/new").data == b"x"
    assert "outside" in refusal(machine, "fetch", checkout=checkout, path="../../tmp")[1]


def test_each_limit_is_kept(machine, checkout):
    directory = top(checkout)
    write(directory, {"at": bytes(LIMIT), "over": bytes(LIMIT + 1), "sparse/huge": ""})
    write(directory, {"dense/noise": os.urandom(LIMIT)})
    os.truncate(directory / "sparse/huge", 8 * LIMIT + 1)
    assert len(machine.run("fetch", checkout=checkout, path="at").data) == LIMIT
    for path, limit in (("over", "16 MiB"), ("dense", "16 MiB"), ("sparse", "128 MiB")):
        code, message = refusal(machine, "fetch", checkout=checkout, path=path)
        assert (code, message.endswith(limit)) == ("refused", True)


def test_an_upload_makes_its_parents_and_overwrites_only_when_asked(machine, checkout):
    request = {"checkout": checkout, "path": "new/run.sh", "bytes": 3}
    assert machine.run("put", b"one", **request).result == {"path": "new/run.sh", "bytes": 3}
    (top(checkout) / "new/run.sh").chmod(0o750)
    assert refusal(machine, "put", b"two", **request)[0] == "refused"
    machine.run("put", b"\0\xff\n", overwrite=True, **request)
    assert contents(top(checkout) / "new") == {"run.sh": (0o750, b"\0\xff\n")}
    assert os.listdir(top(checkout) / "new") == ["run.sh"]


@pytest.mark.parametrize(
    ("path", "size", "code"),
    [
        ("", 4, "invalid"),
        ("/absolute", 4, "invalid"),
        ("big", LIMIT + 1, "invalid"),
        ("../beside", 4, "refused"),
        ("link", 4, "refused"),
        ("directory-link/new", 4, "refused"),
        ("src", 4, "refused"),
        ("README.md/below", 4, "refused"),
        ("README.md", 5, "failed"),
        ("README.md", 3, "failed"),
    ],
)
def test_a_bad_upload_changes_nothing(machine, checkout, path, size, code):
    (top(checkout) / "link").symlink_to("README.md")
    (top(checkout) / "directory-link").symlink_to("src")
    before = contents(machine.directory)
    request = {"checkout": checkout, "path": path, "bytes": size, "overwrite": True}
    assert refusal(machine, "put", b"data", **request)[0] == code
    assert contents(machine.directory) == before
