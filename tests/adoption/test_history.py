from mjolnir.adoption.history import MOST_ITEMS, history_of
from mjolnir.monitor.events import Described, Errored, Prompted, Said, ToolClosed, ToolOpened


def test_a_conversation_is_told_in_order_with_its_times():
    events = [
        Described(cwd="/work/app"),
        Prompted("Fix it", at=1),
        Said("Look", at=2),
        Said("Looking."),
        ToolOpened("a", "Read"),
        ToolOpened("b", "Bash"),
        ToolOpened("c", "Edit"),
        ToolClosed("a"),
        ToolClosed("b", denied=True),
        ToolClosed("unknown"),
        Described(cwd="/work/app/src"),
        Errored("Overloaded", phase="retrying"),
        Errored("Out of quota", phase="terminal", at=3),
    ]
    history = history_of(events, "Imported.", 9000)
    assert (history.directory, history.first_prompt) == ("/work/app", "Fix it")
    assert [(each.at_ms, each.role, each.text or each.fields) for each in history.parts] == [
        (1000, "user", "Fix it"),
        (2000, "agent", "Looking."),
        (2000, "tool", {"title": "Read", "status": "completed"}),
        (2000, "tool", {"title": "Bash", "status": "failed"}),
        (2000, "tool", {"title": "Edit", "status": "interrupted"}),
        (3000, "system", "Out of quota"),
        (9000, "system", "Imported."),
    ]


def test_a_long_one_keeps_its_end_and_says_so():
    history = history_of((Prompted(str(n)) for n in range(MOST_ITEMS)), "Imported.", 0)
    assert (history.first_prompt, history.parts[0].text) == ("0", "1")
    assert history.parts[-1].text == "Imported. Only its last 19,999 items are shown."
