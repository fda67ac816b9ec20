import io
import stat
import tempfile
import zipfile
from pathlib import Path

import pytest

from mjolnir.cli.display.output import Failure
from mjolnir.cli.files.unpacking import keep_copy, local_name

FILE, LINK = stat.S_IFREG | 0o644, stat.S_IFLNK | 0o777


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, mode, content in members:
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "members",
    [
        lambda here: [("../../out", FILE, "x")],
        lambda here: [(f"{here}/out", FILE, "x")],
        lambda here: [("up", LINK, str(here)), ("up/out", FILE, "x")],
        lambda here: [("up", LINK, str(here)), ("up/", stat.S_IFDIR, "")],
        lambda here: [(f"part{number}", FILE, bytes(2**24)) for number in range(9)],
    ],
)
def test_an_archive_that_oversteps_is_refused_and_leaves_nothing(tmp_path, members):
    with pytest.raises(Failure, match="unusable"):
        keep_copy("/work/dir", zipped(*members(tmp_path)), is_zip=True)
    assert not list(tmp_path.iterdir())


def test_only_harmless_links_and_modes_are_kept():
    archive = zipped(
        ("tool", stat.S_IFREG | 0o6777, "x"),
        ("sub/near", LINK, "../tool"),
        ("sub/top", LINK, ".."),
        ("chained", LINK, "sub/top/.."),
        ("sub/.Git/config", FILE, "x"),
    )
    copy = Path(keep_copy("/work/dir", archive, is_zip=True))
    assert {each.name for each in copy.iterdir()} == {"tool", "sub"}
    assert {each.name for each in (copy / "sub").iterdir()} == {"near", "top"}
    assert stat.S_IMODE((copy / "sub/near").stat().st_mode) == 0o755


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/a/né.txt", "né.txt"),
        ("/a/..", "fetched"),
        ("/", "fetched"),
        ("/a/.git", "fetched"),
        ("/a/$(x) \n\x1b", "__x____"),
        ("/a/" + "é" * 300 + ".md", "é" * 98 + ".md"),
    ],
)
def test_a_name_from_the_target_is_one_plain_word(path, name):
    assert local_name(path) == name
