import json
import shutil

import pytest
from attrs import evolve

from mjolnir.monitor.events import ChildStarted, PermissionAsked
from mjolnir.monitor.interfaces import HookReport
from mjolnir.monitor.state import Background
from mjolnir.monitor.visible_sessions import Managed
from mjolnir.monitor.watching.match_rules import argument_digest
from mjolnir.shapes.fleet import SubagentSummary
from tests.support.memory import result_of
from tests.support.repositories import git

ASKED = [PermissionAsked(by_hook=True)]


def claim(rig, pid, transcript, **fields):
    (rig.home / ".claude/sessions").mkdir(exist_ok=True)
    record = {"pid": pid, "sessionId": transcript.id, **fields}
    (rig.home / f".claude/sessions/{pid}.json").write_text(json.dumps(record))


def hook(rig, path, events=ASKED):
    result_of(rig.monitor.hear(HookReport("claude-code", events, str(path))))


def test_nothing_is_read_before_consent_or_kept_after_it(rig):
    transcript = rig.transcript().prompt()
    rig.granted.clear()
    rig.start()
    hook(rig, transcript.path)
    assert (rig.adapter.looked_at, rig.clock.getDelayedCalls()) == ([], [])

    rig.granted.add("claude-code")
    rig.consent_changed()
    rig.wait(5)
    rig.until_states({transcript.id: "working"})
    rig.wait(5)
    assert rig.rows("SELECT session_id FROM bookmarks") == [(transcript.id,)]

    rig.granted.clear()
    rig.consent_changed()
    hook(rig, transcript.reply().path)
    rig.wait(5)
    assert (rig.sessions, rig.adapter.lines, rig.rows("SELECT 1 FROM bookmarks")) == ({}, 1, [])


def test_a_restart_reads_nothing_twice(rig):
    transcript = rig.transcript().prompt().reply("Half a pair: \ud83d").prompt()
    rig.start()
    first_seen = rig.sessions[transcript.id].first_seen
    rig.stop()
    rig.wait(30)
    transcript.reply()
    rig.start()
    session = rig.sessions[transcript.id]
    assert (rig.adapter.lines, session.first_seen, session.state) == (4, first_seen, "ready")
    assert session.metrics["cum_output_tokens"] == 40


def test_a_root_may_appear_later_or_be_replaced(rig):
    shutil.rmtree(rig.home / ".claude")
    rig.start()
    first = rig.transcript().prompt()
    rig.wait(1)
    rig.until_states({first.id: "working"})
    (rig.home / ".claude/projects").rename(rig.home / "moved")
    second = rig.transcript().prompt()
    rig.wait(1)
    rig.until_states({first.id: "ready", second.id: "working"})
    removed = rig.sessions[first.id]
    assert (removed.confidence, removed.last_event) == ("high", "transcript_removed")
    rig.wait(60)
    assert list(rig.sessions) == [second.id]


def test_an_idle_transcript_needs_a_process(rig):
    idle, abandoned = rig.transcript(), rig.transcript("/elsewhere")
    idle.append(idle.prompt_line() + idle.reply_line(), age=600)
    abandoned.append(abandoned.prompt_line(), age=300)
    rig.run(7, age=900)
    rig.start()
    rig.wait(3600)
    assert {name: session.pid for name, session in rig.sessions.items()} == {idle.id: 7}


def test_a_session_without_a_process_expires(rig):
    transcript = rig.transcript().prompt().reply()
    rig.start()
    rig.wait(1799)
    assert list(rig.sessions) == [transcript.id]
    rig.wait(2)
    assert not rig.sessions


def test_an_exit_ends_a_session_until_it_is_written_to_again(rig):
    rig.run(7)
    transcript = rig.transcript().prompt()
    rig.start()
    assert rig.sessions[transcript.id].pid == 7
    rig.processes.clear()
    rig.wait(1)
    assert not rig.sessions
    rig.stop()
    rig.start()
    assert not rig.sessions
    rig.wait(1)
    transcript.reply()
    rig.until_states({transcript.id: "ready"})


def test_an_exit_while_the_daemon_was_down_ends_it_too(rig):
    rig.run(7)
    rig.transcript().prompt()
    rig.start()
    rig.stop()
    rig.processes.clear()
    rig.wait(1)
    rig.start()
    assert not rig.sessions


def test_an_agents_own_record_beats_the_directory(rig):
    first, second, cleared = rig.transcript(), rig.transcript(), rig.transcript()
    rig.run(7, age=9)
    rig.run(8)
    claim(rig, 7, second.prompt(), kind="bg", name="nightly")
    claim(rig, 8, first.prompt())
    rig.start()
    assert {name: each.pid for name, each in rig.sessions.items()} == {first.id: 8, second.id: 7}
    assert rig.sessions[second.id].background == Background("nightly", detached=True)
    claim(rig, 8, cleared)
    cleared.prompt()
    rig.until(lambda: set(rig.sessions) == {cleared.id, second.id})


def test_a_new_conversation_takes_its_process_from_the_last(rig):
    rig.run(7)
    rig.transcript().prompt().reply()
    rig.start()
    rig.wait(20)
    fresh = rig.transcript().prompt()
    rig.until_states({fresh.id: "working"})
    assert rig.sessions[fresh.id].pid == 7


def test_a_new_conversation_belongs_to_the_terminal_that_was_typed_in(rig):
    rig.run(7, age=600)
    rig.run(8, age=300)
    rig.typed = {7: rig.clock.seconds() - 5, 8: rig.clock.seconds() - 200}
    transcript = rig.transcript().prompt()
    rig.start()
    assert rig.sessions[transcript.id].pid == 7


def test_a_late_prompt_corrects_a_guess_between_two_that_started_together(rig):
    one, two = rig.transcript(), rig.transcript()
    rig.run(7, age=2, arguments=frozenset([argument_digest("One")]))
    rig.run(8, age=1, arguments=frozenset([argument_digest("Two")]))
    one.append(one.line("system"))
    rig.start()
    two.append(two.line("system"))
    rig.until(lambda: two.id in rig.sessions)
    assert [rig.sessions[each.id].pid for each in (one, two)] == [8, 7]
    one.prompt("One")
    rig.until(lambda: rig.states()[one.id] == "working")
    rig.wait(1)
    assert [rig.sessions[each.id].pid for each in (one, two)] == [7, 8]


def test_a_resumed_session_belongs_to_the_process_that_names_it(rig):
    resumed, other = rig.transcript().prompt(), rig.transcript().prompt()
    rig.run(7, age=2)
    rig.run(8, age=1, arguments=frozenset([argument_digest(resumed.id)]))
    rig.start()
    assert [rig.sessions[each.id].pid for each in (resumed, other)] == [8, 7]


def test_an_empty_transcript_does_not_end_with_a_process_that_has_just_exited(rig):
    rig.run(7, cwd="/elsewhere")
    rig.start()
    rig.processes.clear()
    transcript = rig.transcript().append("")
    rig.until_states({transcript.id: "ready"})
    transcript.prompt()
    rig.until_states({transcript.id: "working"})


def test_a_turn_ends_with_a_process_that_has_just_exited(rig):
    rig.run(7)
    rig.start()
    rig.processes.clear()
    rig.transcript().prompt().reply()
    rig.until_states({})
    assert rig.adapter.lines == 2


@pytest.mark.parametrize(("cwd", "owner"), [("/first", 7), ("/second", 8), ("/third", None)])
def test_a_guess_is_checked_once_the_transcript_names_its_directory(rig, cwd, owner):
    rig.run(7, cwd="/first")
    transcript = rig.transcript(cwd).append("")
    rig.start()
    assert rig.sessions[transcript.id].pid == 7
    rig.run(8, cwd="/second")
    rig.wait(1)
    rig.wait(20)
    transcript.prompt()
    rig.until(lambda: rig.states()[transcript.id] == "working")
    rig.wait(1)
    assert rig.sessions[transcript.id].pid == owner

    transcript.cwd = "/moved"
    transcript.reply()
    rig.until(lambda: rig.states()[transcript.id] == "ready")
    rig.wait(1)
    assert rig.sessions[transcript.id].pid == owner


def test_a_parent_works_until_its_child_falls_silent(rig):
    parent = rig.transcript().prompt().reply()
    child = rig.transcript(parent=parent).prompt()
    rig.start()
    assert rig.states() == {parent.id: "working", child.id: "working"}
    assert rig.sessions[child.id].parent_session_id == parent.id
    rig.wait(91)
    assert rig.sessions[parent.id].subagents == SubagentSummary(1, 0, 0, 1, 0)
    rig.wait(30)
    assert rig.states() == {parent.id: "ready"}
    assert rig.sessions[parent.id].subagents is None


def test_a_background_process_keeps_it_working_while_it_runs(rig):
    rig.run(7)
    rig.has_shell = True
    transcript = rig.transcript().prompt().reply()
    rig.start()
    hook(rig, transcript.path, [ChildStarted("build", "process")])
    assert rig.states() == {transcript.id: "working"}
    rig.has_shell = False
    rig.wait(5)
    assert rig.states() == {transcript.id: "ready"}


def test_a_hook_wakes_its_session_and_nothing_outside_the_root(rig, tmp_path):
    inside = rig.transcript()
    inside.append(inside.prompt_line() + inside.reply_line(tool="Bash"), age=600)
    outside = tmp_path / "outside/secret.jsonl"
    outside.parent.mkdir()
    outside.write_text(inside.prompt_line())
    rig.start()
    folder = inside.path.parent
    (folder / "link.jsonl").symlink_to(outside)
    (folder.parent / "linked").symlink_to(outside.parent)
    for path in (
        outside,
        folder / "link.jsonl",
        folder.parent / "linked/secret.jsonl",
        folder / "../../../../outside/secret.jsonl",
        "relative.jsonl",
        f"{folder}/\0.jsonl",
    ):
        hook(rig, path)
    hook(rig, inside.path)
    assert rig.states() == {inside.id: "waiting"}
    assert rig.sessions[inside.id].waiting_start_time is not None
    assert set(rig.adapter.looked_at) == {str(inside.path)}


def test_a_transcript_that_cannot_be_read_stops_no_other_and_is_tried_again(rig):
    bad, good = rig.transcript().prompt(), rig.transcript().prompt()
    read = rig.adapter.read

    def refuse(transcript, cursor):
        if transcript.session_id == bad.id:
            raise PermissionError
        return read(transcript, cursor)

    rig.adapter.read = refuse
    rig.start()
    assert list(rig.sessions) == [good.id]
    rig.adapter.read = read
    rig.wait(2)
    assert set(rig.sessions) == {good.id, bad.id}


def test_states_and_spans_are_stored(rig):
    rig.clock.advance(1 - rig.clock.seconds() % 1)
    transcript, began = rig.transcript(), int(rig.clock.seconds())
    rig.start()
    for seconds, state in ((5, "working"), (3, "ready"), (7, "working"), (11, "ready")):
        transcript.prompt() if state == "working" else transcript.reply()
        rig.until_states({transcript.id: state})
        assert rig.sessions[transcript.id].autonomy_span_start == began
        rig.wait(seconds)
    assert rig.sessions[transcript.id].autonomy_span_start is None
    assert rig.rows("SELECT started_at, ended_at, start_is_lower_bound FROM autonomy_spans") == [
        (began, began + 15, 0)
    ]
    assert rig.rows("SELECT state, round(ended_at - started_at) FROM state_stretches") == [
        ("working", 5),
        ("ready", 3),
        ("working", 7),
        ("ready", None),
    ]


def test_a_reverted_head_is_noticed(rig, project):
    (project / "work").write_text("work")
    git(project, "add", "work")
    git(project, "commit", "-m", "Work")
    rig.run(7, str(project))
    transcript = rig.transcript(project).prompt().reply()
    rig.start()
    assert rig.sessions[transcript.id].yield_state == "productive"
    git(project, "revert", "--no-edit", "HEAD")
    rig.wait(1800)
    assert rig.sessions[transcript.id].yield_state == "reverted"


def test_cache_bloat_is_measured_against_the_projects_other_sessions(rig):
    def three_turns(cache_writes):
        transcript = rig.transcript()
        turns = (
            transcript.prompt_line() + transcript.reply_line(cache_writes=cache_writes)
            for _ in range(3)
        )
        transcript.append("".join(turns))
        rig.until(lambda: transcript.id in rig.sessions)
        rig.wait(5)
        return rig.sessions[transcript.id].metrics["cache_bloat_percent"]

    rig.start()
    assert [three_turns(1000), three_turns(4400)] == [0, 340]


def test_a_managed_transcript_is_never_a_session_of_its_own(rig):
    template = rig.transcript("/other").prompt()
    rig.start()
    draft = evolve(rig.sessions[template.id], session_id="m", cwd="/nowhere/project", managed=True)
    seen = []
    rig.visible_sessions.public.subscribe(
        lambda before, after: seen.append((after or before).session_id)
    )

    rig.visible_sessions.manage(Managed(draft, None))
    transcript = rig.transcript().prompt().reply()
    rig.transcript(parent=transcript).prompt()
    rig.until(lambda: rig.adapter.lines == 4)
    rig.visible_sessions.manage(Managed(draft, transcript.id))
    assert rig.visible_sessions.everything.sessions["m"].metrics["cum_output_tokens"] == 20
    assert seen == []

    rig.granted.add("mjolnir")
    rig.visible_sessions.consent_changed()
    rig.visible_sessions.release("m")
    assert seen == ["m", "m"]


def test_a_transcript_that_names_a_checkout_late_is_hidden_then(rig):
    template = rig.transcript("/other").prompt()
    rig.start()
    draft = evolve(rig.sessions[template.id], session_id="late", cwd="")
    rig.visible_sessions.watch(draft)
    assert "late" in rig.sessions
    rig.visible_sessions.watch(evolve(draft, cwd=f"{rig.home}/data/checkouts/project"))
    assert "late" not in rig.sessions


def test_a_conversation_that_its_session_has_left_is_shown_while_a_person_runs_it(rig):
    transcript = rig.transcript("/other").prompt()
    rig.start()
    by_hand = evolve(rig.sessions[transcript.id], pid=7)
    rig.visible_sessions.manage(
        Managed(evolve(by_hand, session_id="m", managed=True), transcript.id)
    )
    rig.visible_sessions.watch(by_hand)
    assert list(rig.visible_sessions.everything.sessions) == ["m"]
    rig.visible_sessions.release("m")
    assert list(rig.visible_sessions.everything.sessions) == [transcript.id]
