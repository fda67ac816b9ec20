"""Reviewing a session's turns, and prompts that carry more than text."""

import difflib
import json
import random
from collections import Counter
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.support.attachments import encoded, png
from tests.support.browser import DESK, PHONE, sign_in
from tests.support.daemon import wait_until
from tests.support.sessions import RemoteSession, start_session

on_each_device = pytest.mark.parametrize("device", [DESK, PHONE], ids=["desk", "phone"])
HAND_OVER = """(target, [kind, files]) => {
  const data = new DataTransfer();
  for (const [name, size] of files) data.items.add(new File([new Uint8Array(size)], name));
  const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  target.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, init));
}"""
SINCE_SEEN = """async (cases) => {
  const root = document.querySelector("script[type=module]").src;
  const { parsePatch, patchOf } = await import(new URL("changes/patch.js", root));
  const { changesSince } = await import(new URL("changes/since.js", root));
  const read = (patch) => parsePatch(patch)[0].lines;
  return cases.map(([seen, now]) => changesSince(read(patchOf(read(seen))), read(now)));
}"""


@pytest.fixture(autouse=True)
def session(daemon, project):
    return start_session(daemon, project)


def opened(open_tab, daemon, device, address):
    tab = open_tab(daemon.url, **device)
    sign_in(tab.page, daemon)
    tab.go(address)
    return tab


def hand_over(tab, kind, *files):
    tab.field("Prompt").evaluate(HAND_OVER, [kind, files])


@pytest.mark.slow
@on_each_device
def test_comments_outlast_the_browser_and_go_as_one_prompt(open_tab, daemon, session, device):
    session.answer("run: seq -f 'line %g' 40 > notes")
    tab = opened(open_tab, daemon, device, f"session/{session.id}/changes")
    tab.press("Comment on line 2")
    tab.field("Your comment on line 2").fill("Too")
    tab.press("Comment on line 4")
    tab.field("Your comment on lines 2\u20134").press("End")
    tab.page.keyboard.type(" long")
    tab.audit()
    tab.page.reload()
    tab.press("Save comment")
    tab.sees("1 comment not sent")
    tab.field("Seen notes").check()
    tab.lacks(".diff")
    wait_until(lambda: session.get("/seen-files")["files"])

    session.answer("run: sed -i -e '1i top' -e 's/line 30/thirty/' notes")
    tab = opened(open_tab, daemon, device, f"session/{session.id}/changes")
    tab.sees("changed since seen")
    expect(tab.page.locator(".diff :is(.added, .removed) code")).to_have_text(
        ["top", "line 30", "thirty"]
    )
    tab.press("All changes")
    expect(tab.page.locator(".added:has(+ .comment) code")).to_have_text("line 4")
    tab.press("Since seen")
    tab.press("Comment on line 31")
    tab.field("Your comment on line 31").fill("Digits")
    tab.press("Send review")
    tab.sees("Digits", "dialog")
    tab.audit()
    with tab.failing_requests():
        tab.page.route("**/comments/send", partial(tab.lose_answer, daemon), times=1)
        tab.field("Anything else (optional)").fill("Thanks")
        tab.press("Send")
        tab.sees("cannot be reached", "dialog")
    tab.press("Send")
    tab.sees("Too long", ".said")
    session.wait()
    [review] = session.texts("user")[2:]
    assert review.endswith(
        "Thanks\n\n## notes, lines 2-4\n```\n+line 2\n+line 3\n+line 4\n```\nToo long\n\n"
        "## notes, line 31\n```\n+thirty\n```\nDigits"
    )


@pytest.mark.slow
@on_each_device
def test_a_turn_is_shown_alone_rewound_to_and_forked_from(open_tab, daemon, session, device):
    session.answer("run: echo good > kept")
    session.answer("run: echo bad > regretted")
    tab = opened(open_tab, daemon, device, f"session/{session.id}/changes")
    names = tab.page.locator(".file header button")
    expect(names).to_have_text(["kept", "regretted"])
    row = tab.find("list", "Turns").get_by_role("listitem").filter(has_text="echo bad")
    row.get_by_role("link").click()
    expect(names).to_have_text(["regretted"])
    tab.follow("All turns")
    row.get_by_role("button", name="Rewind to here").click()
    tab.press("Rewind")
    expect(names).to_have_text(["kept"])
    expect(row).to_contain_text("abandoned")
    tab.audit()
    tab.follow("Chat")
    expect(tab.page.locator(".abandoned .said")).to_have_text(["You: run: echo bad > regretted"])
    tab.audit()
    tab.follow("Changes")
    tab.press("Undo rewind")
    tab.press("Undo")
    expect(names).to_have_text(["kept", "regretted"])
    tab.lacks("dialog")
    tab.follow("Chat")
    tab.sees("The last rewind was undone")
    tab.lacks(".abandoned .said")
    tab.follow("Changes")
    row.get_by_role("button", name="Fork from here").click()
    tab.press("Fork")
    tab.page.wait_for_url(lambda url: session.id not in url)
    fork = RemoteSession(daemon, tab.page.url.rpartition("/")[2])
    assert fork.answer("run: ls") == "README.md\nkept\n"


@pytest.mark.slow
def test_a_long_diff_draws_only_what_is_near_the_screen(tab, session):
    session.answer("run: seq 100000 > long")
    tab.go(f"session/{session.id}/changes")
    tab.find("button", "Comment on line 1").wait_for()
    tab.page.locator(".scrolls").evaluate("box => box.scrollTo(0, box.scrollHeight)")
    tab.press("Comment on line 100000")
    tab.field("Your comment on line 100000").fill("The end")
    tab.press("Save comment")
    tab.sees("The end", "aside.comment")
    assert tab.page.locator(".diff code").count() < 500


@pytest.mark.slow
def test_what_changed_since_a_file_was_seen_is_all_that_changed(tab):
    dice = random.Random(1)

    def edited(lines):
        lines = list(lines)
        for _ in range(dice.randint(1, 4)):
            at = dice.randint(0, len(lines))
            lines[at : at + dice.randint(0, 3)] = dice.choices("abcdefgh", k=dice.randint(0, 3))
        return [*lines, "end"]

    def patch(base, lines):
        return "\n".join(["diff --git a/f b/f", *difflib.unified_diff(base, lines, lineterm="")])

    base = [dice.choice([str(number), "}"]) for number in range(60)]
    pairs = [(seen := edited(base), edited(dice.choice([base, seen]))) for _ in range(200)]
    tab.sees("Fleet", "body")
    shown = tab.page.evaluate(SINCE_SEEN, [[patch(base, each) for each in pair] for pair in pairs])
    for (seen, now), lines in zip(pairs, shown, strict=True):
        assert all(now[each["after"] - 1] == each["text"] for each in lines if "after" in each)
        removed, added = (
            Counter(each["text"] for each in lines if each["kind"] == kind)
            for kind in ("removed", "added")
        )
        assert Counter(seen) + added == Counter(now) + removed


@pytest.mark.slow
@on_each_device
def test_files_are_attached_shown_and_kept_until_sent(open_tab, daemon, session, device):
    tab = opened(open_tab, daemon, device, f"session/{session.id}")
    session.prompt("until: never")
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Take a photo" if device is PHONE else "Attach files")
    chooser.value.set_files({"name": "photo.png", "mimeType": "image/png", "buffer": png(64)})
    hand_over(tab, "paste", ["pasted.log", 3], ["empty", 0])
    hand_over(tab, "drop", ["huge.bin", 10 * 2**20 + 1], ["dropped.txt", 5])
    tab.sees("“huge.bin” was not attached: it is over 10 MiB.")
    tab.press("Remove dropped.txt")
    tab.audit()
    tab.page.reload()
    tab.field("Prompt").fill("run: cat $MJ_ATTACHMENTS/*/* | wc -c")
    tab.press("Queue")
    expect(tab.page.locator(".queue img")).to_have_js_property("naturalWidth", 64)
    tab.sees("pasted.log", ".queue")
    tab.press("Interrupt")
    expect(tab.page.locator(".said + .attachments li")).to_have_count(3)
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="pasted.log").click()
    assert download.value.path().read_bytes() == bytes(3)

    blocks = [
        {"type": "image", "mimeType": "image/png", "data": encoded(png(9))},
        {"type": "text", "text": "Drawn"},
    ]
    chunks = [{"sessionUpdate": "agent_message_chunk", "content": each} for each in blocks]
    session.turn(f"updates: {json.dumps(chunks)}")
    expect(tab.page.locator(".transcript img").last).to_have_js_property("naturalWidth", 9)
    tab.audit()
    assert tab.page.evaluate("caches.open('attachments').then((all) => all.keys())") == []


@pytest.mark.slow
def test_a_first_prompt_takes_files_up_to_the_limits(tab, daemon, project):
    tab.go("new")
    hand_over(tab, "drop", *([f"{name}.bin", 8 * 2**20] for name in "abc"))
    tab.sees("“c.bin” was not attached: the files would be over 20 MiB together.")
    tab.press("Remove a.bin")
    tab.press("Remove b.bin")
    hand_over(tab, "paste", *([f"{number}.txt", 1] for number in range(11)))
    tab.sees("“10.txt” was not attached: a prompt takes at most 10 files.")
    tab.field("Directory").fill(str(project))
    tab.press("Start session")
    tab.sees("See what I have attached.", ".said")
    expect(tab.page.locator(".said + .attachments li")).to_have_count(10)


@pytest.mark.slow
@on_each_device
def test_commands_and_files_are_completed(open_tab, daemon, session, device):
    commands = [{"name": name, "description": f"To {name}"} for name in ("preview", "review")]
    offer = {"sessionUpdate": "available_commands_update", "availableCommands": commands}
    session.turn(f"updates: {json.dumps([offer])}")
    (session.directory / "my notes.txt").touch()
    tab = opened(open_tab, daemon, device, f"session/{session.id}")
    box, options = tab.field("Prompt"), tab.page.get_by_role("listbox").get_by_role("option")
    box.press_sequentially("/rev")
    expect(options).to_have_text(["/review To review", "/preview To preview"])
    tab.audit()
    box.press("ArrowDown")
    box.press("Enter")
    box.press_sequentially("@notes")
    options.filter(has_text="my notes").click()
    box.press_sequentially("@READ")
    expect(options).to_have_text(["@README.md"])
    box.press("Escape")
    expect(options).to_have_count(0)
    expect(box).to_have_value('/preview @"my notes.txt" @READ')
