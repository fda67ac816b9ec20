from itertools import groupby
from xml.etree import ElementTree

import pytest

from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import AgentHome
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import LineContext
from mjolnir.monitor.icons import icon_svg
from mjolnir.monitor.reading import Reading, dump, fold
from tests.support.agent_homes import Session, append, transcripts
from tests.support.following import FlatPrices, as_lines
from tests.support.transcripts import ANSWER, ASKED, TURNS

each_agent = pytest.mark.parametrize("agent", TURNS)


@each_agent
def test_a_turn_goes_through_working_and_its_tool_to_ready(agent, tmp_path):
    session_id, path, records = TURNS[agent]
    session = Session(agent, tmp_path, session_id, path)
    seen = [(session.write(record), session["open_tool_call_count"]) for record in records]
    changes = [change for change, _ in groupby(seen)]
    assert changes[-4:] == [("working", 0), ("working", 1), ("working", 0), ("ready", 0)]
    assert (session["task_summary"], session["last_assistant_text"]) == (ASKED, ANSWER)
    assert session["completed_turns"] == 1
    if agent not in ("kiro-cli", "antigravity", "mistral-vibe"):
        assert (session.reading.cwd, session["model_name"]) == ("/work", "alpha")
        assert session.tokens == (60, 20, 40, 0)


@each_agent
def test_pieces_and_debris_change_neither_the_reading_nor_the_responses(agent, tmp_path):
    session_id, path, records = TURNS[agent]
    data = b"\xef\xbb\xbf" + as_lines(*records).replace(b"\n", b'\r\n{"type":"new"}\n[1]\n\xff{\n')
    whole, pieces = (Session(agent, tmp_path / name, session_id, path) for name in "ab")
    append(whole.path, data)
    assert whole.read() == "ready"
    for start in range(0, len(data), 97):
        append(pieces.path, data[start : start + 97])
        pieces.read()
    assert (pieces.reading, pieces.responses) == (whole.reading, whole.responses)
    assert whole["last_assistant_text"] == ANSWER


def spoiled(value):
    """Each way to put something of a wrong type in one place."""
    yield from (None, True, -1, 10**30, 1e300, "x", [], [[]], {"x": {}})
    if isinstance(value, dict):
        yield from ({**value, key: bad} for key in value for bad in spoiled(value[key]))
    elif isinstance(value, list) and value:
        yield from ([bad, *value[1:]] for bad in spoiled(value[0]))


@each_agent
def test_a_field_of_the_wrong_type_leaves_a_reading_that_can_be_stored(agent, tmp_path):
    session_id, path, records = TURNS[agent]
    session = Session(agent, tmp_path, session_id, path)
    session.write()
    transcript, events = session.transcript(), []
    for record in records:
        for bad in spoiled(record):
            events += ADAPTERS[agent].parse(Fields(bad), LineContext(transcript, {}))
    session.reading = fold(Reading(), events, 1, FlatPrices())
    assert dump(session.reading)
    assert session.write(*records) == "ready"


@pytest.mark.parametrize(
    ("agent", "variable", "roots"),
    [
        ("pi", "PI_CODING_AGENT_DIR", ["/x/sessions"]),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ["/x"]),
        ("opencode", "XDG_DATA_HOME", ["/x/opencode", "/h/.local/share/opencode"]),
        ("kiro-cli", "KIRO_HOME", ["/x/sessions/cli"]),
        ("gemini-cli", "GEMINI_CLI_HOME", ["/x/.gemini/tmp"]),
        ("mistral-vibe", "VIBE_HOME", ["/x/logs/session"]),
        ("copilot", "COPILOT_HOME", ["/x/session-state"]),
        ("hermes", "HERMES_HOME", ["/x"]),
        ("muse", "XDG_DATA_HOME", ["/x/muse/sessions", "/h/.local/share/muse/sessions"]),
        ("dsh", "DSH_HOME", ["/x/sessions"]),
    ],
)
def test_an_override_moves_the_roots_only_if_it_is_absolute(agent, variable, roots):
    adapter = ADAPTERS[agent]
    assert adapter.roots(AgentHome("/h", {variable: "/x/"})) == roots
    assert adapter.roots(AgentHome("/h", {variable: "x"})) == adapter.roots(AgentHome("/h", {}))


@pytest.mark.parametrize(
    ("command", "agent"),
    [
        ("pi", "pi"),
        ("node /usr/bin/pi -p hello", "pi"),
        ("/v/bin/python3.12 -X utf8 /v/bin/aider", "aider"),
        ("python -m aider", "aider"),
        ("/n/opencode-ai/bin/.opencode run hello", "opencode"),
        ("kiro-cli chat", "kiro-cli"),
        ("node --max-old-space-size=8192 /usr/bin/gemini", "gemini-cli"),
        ("node /l/node_modules/@google/gemini-cli/dist/index.js", "gemini-cli"),
        ("agy", "antigravity"),
        ("/t/mistral-vibe/bin/python /h/bin/vibe", "mistral-vibe"),
        ("/t/mistral-vibe/bin/python", "mistral-vibe"),
        ("copilot --resume", "copilot"),
        ("python -m hermes_cli.main chat -q gateway", "hermes"),
        ("/m/muse-bin-1.4.2", "muse"),
        ("/j/bin/junie", "junie"),
        ("node /usr/bin/dsh", "dsh"),
        ("hermes -p work gateway run", None),
        ("opencode auth login", None),
        ("vim /src/aider", None),
        ("sh -c gemini", None),
        ("node server.js pi", None),
        ("pip install aider", None),
        ("python", None),
        ("", None),
    ],
)
def test_a_command_line_belongs_to_at_most_one_agent(command, agent):
    claimed = [name for name, adapter in ADAPTERS.items() if adapter.is_process(command.split())]
    assert claimed == ([agent] if agent else [])


@pytest.mark.parametrize(("agent", "lock"), [("muse", ".session.lock"), ("dsh", "session.lock")])
def test_a_lock_file_leads_to_its_session(agent, lock, tmp_path):
    session_id, path, records = TURNS[agent]
    session = Session(agent, tmp_path, session_id, path)
    append(session.path.with_name(lock), b"")
    assert transcripts(agent, tmp_path) == {}
    session.write(*records)
    (root,) = ADAPTERS[agent].roots(AgentHome(str(tmp_path), {}))
    found = ADAPTERS[agent].transcripts_at(root, str(session.path.with_name(lock)))
    assert found == [session.transcript()]


def test_each_agent_has_an_icon_of_its_own_for_each_theme():
    icons = {icon_svg(name, theme) for name in [*ADAPTERS, "other"] for theme in ("light", "dark")}
    assert len(icons) == 30
    assert {ElementTree.fromstring(icon).tag for icon in icons} == {
        "{http://www.w3.org/2000/svg}svg"
    }
