import json
import os
import re
from urllib.parse import quote

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import write

ID = "01a2aef0-6b89-7280-be1f-183c5257ab59"
TRANSCRIPT = f"{ID}.jsonl"
RESULT = f"{ID}/tool-results/long.txt"


def texts(root):
    return {str(p.relative_to(root)): p.read_text() for p in root.rglob("*") if p.is_file()}


def folder_of(site):
    return "projects/" + re.sub(r"\W|_", "-", os.path.realpath(site.cwd))


@pytest.fixture
def site(new_site):
    site = new_site("site")
    site.home = site.user / ".gemini"
    site.home.mkdir(parents=True)
    site.launch.update(harness="claude", home=str(site.home))
    return site


def gathered(site, native_id=ID):
    native = site.job("gather", native_id).result["native"]
    assert native == {"root": str(site.staging), "files": ["transcripts-1/**"]}
    return texts(site.staging / "transcripts-1")


def restore(site, files, modified=None, **more):
    write(site.staging / "transcripts-1", files)
    for path in files if modified else ():
        os.utime(site.staging / "transcripts-1" / path, (modified, modified))
    site.job("restore", ID, **more)
    assert not site.staging.exists()


def test_only_the_latest_copy_of_one_conversation_is_gathered(site):
    write(site.home / "projects/a", {TRANSCRIPT: "1\n2\n", RESULT: "long", "other.jsonl": "other"})
    write(site.home, {f"projects/b/{TRANSCRIPT}": "1\n", ".credentials.json": "secret"})
    (site.home / f"projects/a/{ID}/subagents").symlink_to(site.home)
    (site.home / f"projects/a/{ID}/tool-results/key").symlink_to(site.home / ".credentials.json")
    write(site.staging, {"transcripts-1/leftover": "old"})
    assert gathered(site) == {TRANSCRIPT: "1\n2\n", RESULT: "long"}


def test_a_missing_conversation_is_noted(site):
    run = site.job("gather", ID)
    assert run.result == {"native": None}
    assert run.progress == ["Claude Code has no record of the conversation to carry"]


def test_only_the_conversation_reaches_the_home(site):
    write(site.root, {"outside": "secret"})
    write(site.staging / "transcripts-1", {RESULT: "long"})
    (site.staging / f"transcripts-1/{ID}/tool-results/link").symlink_to(site.root / "outside")
    restore(site, {TRANSCRIPT: "1\n", "other.jsonl": "x", "memory/MEMORY.md": "x", "../login": "x"})
    restore(site, {})
    folder = folder_of(site)
    assert texts(site.home) == {f"{folder}/{TRANSCRIPT}": "1\n", f"{folder}/{RESULT}": "long"}


def test_nothing_is_written_through_a_link(site):
    (site.root / "outside").mkdir()
    (site.home / "projects").symlink_to(site.root / "outside")
    with pytest.raises(WireError, match="projects is a link"):
        restore(site, {TRANSCRIPT: "1\n"})
    assert not os.listdir(site.root / "outside")


def test_a_folder_with_two_names_keeps_its_one_copy(site):
    write(site.home / folder_of(site), {TRANSCRIPT: "1\n"})
    (site.home / "projects/alias").symlink_to(site.home / folder_of(site))
    restore(site, {TRANSCRIPT: "1\n"})
    assert texts(site.home / folder_of(site)) == {TRANSCRIPT: "1\n"}


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize(
    ("held", "modified", "loaded", "set_aside"),
    [
        ("1\n2\n3\n", 500, "1\n2\n3\n", []),
        ("1\n", 2000, "1\n2\n", []),
        ("1\nother\n", 2000, "1\nother\n", []),
        ("1\nother\n", 500, "1\n2\n", ["1\nother\n"]),
    ],
)
def test_one_copy_is_left_and_it_is_the_later(site, elsewhere, held, modified, loaded, set_aside):
    folder = site.home / ("projects/old" if elsewhere else folder_of(site))
    write(folder, {TRANSCRIPT: held})
    os.utime(folder / TRANSCRIPT, (modified, modified))
    restore(site, {TRANSCRIPT: "1\n2\n"}, modified=1000)
    left = texts(site.home)
    assert left.pop(f"{folder_of(site)}/{TRANSCRIPT}") == loaded
    assert list(left.values()) == set_aside
    assert not any(path.endswith(".jsonl") for path in left)


@pytest.mark.parametrize(("held", "left"), [("1\n", "1\n2\n"), ("other\n", "other\n")])
def test_a_borrowed_conversation_stays_where_its_owner_has_it(site, held, left):
    write(site.home / "projects/parent", {TRANSCRIPT: held})
    os.utime(site.home / "projects/parent" / TRANSCRIPT, (500, 500))
    restore(site, {TRANSCRIPT: "1\n2\n"}, borrowed=True)
    assert texts(site.home) == {f"projects/parent/{TRANSCRIPT}": left}


def rollout(native_id, rest="", **meta):
    header = json.dumps({"payload": {"id": native_id, **meta}})
    return {f"2026/01/02/rollout-2026-01-02T03-04-05-{native_id}.jsonl": f"{header}\n{rest}"}


def spawned_by(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent}}}


def test_codex_brings_its_sub_agents_and_the_part_of_a_parent_that_it_forked(site):
    site.launch["harness"] = "codex"
    base, child, grandchild, unrelated = (f"{start}{ID[2:]}" for start in ("00", "02", "03", "04"))
    (shared,) = rollout(base, "shared\n").values()
    family = {
        **rollout(base, "shared\n"),
        **rollout(ID, history_base={"thread_id": base, "end_byte_offset": len(shared)}),
        **rollout(child, source=spawned_by(ID)),
        **rollout(grandchild, source=spawned_by(child)),
    }
    held = {**family, **rollout(base, "shared\nlater\n"), **rollout(unrelated, forked_from_id=ID)}
    write(site.home / "sessions", held)
    assert gathered(site) == family
    restore(site, {**rollout(base, "forged\n"), **rollout(f"05{ID[2:]}")})
    assert texts(site.home / "sessions") == held


@pytest.mark.parametrize("known_by", ["registry", "marker", "nothing"])
def test_geminis_folder_is_the_one_that_it_ties_to_the_cwd(site, known_by):
    site.launch["harness"] = "gemini"
    cwd = str(site.cwd)
    known = {
        "registry": {"projects.json": json.dumps({"projects": {cwd: "known"}})},
        "marker": {"tmp/known/.project_root": cwd},
        "nothing": {},
    }
    namesake = {f"chats/session-1-{ID[:8]}.jsonl": json.dumps({"sessionId": f"{ID[:8]}-other"})}
    write(site.home, known[known_by])
    write(site.home / "tmp/project", {".project_root": "/another/project", **namesake})
    chat = {f"chats/session-2-{ID[:8]}.jsonl": json.dumps({"sessionId": ID}) + "\n"}
    restore(site, {**chat, **namesake})
    (folder,) = (each for each in (site.home / "tmp").iterdir() if each.name != "project")
    assert (folder.name == "known") == (known_by != "nothing")
    ((path, text),) = chat.items()
    assert texts(folder).keys() == {".project_root", path}
    assert texts(folder)[".project_root"] == cwd
    assert texts(folder)[path].startswith(text)
    assert namesake.items() <= texts(site.home / "tmp/project").items()


def test_groks_folder_is_its_cwd_percent_encoded(site):
    site.launch["harness"] = "grok"
    files = {f"{ID}/updates.jsonl": "1\n", f"{ID}/chat_history.jsonl": "2\n"}
    restore(site, files)
    assert texts(site.home / "sessions" / quote(os.path.realpath(site.cwd), safe="")) == files
    assert gathered(site) == files
