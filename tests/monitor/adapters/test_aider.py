import pytest

from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.aider import HISTORY
from mjolnir.monitor.reading import Surroundings, state_of
from tests.support.agent_homes import Session, append


def own(*lines):
    return "".join(f"{line}  \n" for line in lines)


def run(time):
    return f"\n# aider chat started at 2026-03-01 {time}\n\n" + own(
        "> Aider v0.86.2", "> Main model: alpha with diff edit format", "", "#### Tidy up"
    )


REPLY = "\nDone.\n\n#### A heading\n\n> ValueError in a quotation\n\nWhich next?\n\n"
TOKENS = own("> Tokens: 2.5k sent, 1 received. Cost: $0.0042 message, $0.50 session.")


@pytest.fixture
def session(tmp_path):
    return Session("aider", tmp_path, "proc-7", HISTORY)


def write(session, text):
    append(session.path, text.encode())
    return session.read()


@pytest.mark.parametrize("size", [7, 1000])
def test_silence_ends_a_turn_and_a_replys_markdown_is_only_text(size, session):
    text = run("10:00:00") + REPLY + TOKENS + own("> Applied edit to a.py", "#### /tokens")
    for start in range(0, len(text), size):
        state = write(session, text[start : start + size])
    silent = Surroundings(silence_ends_turn=ADAPTERS["aider"].silence_ends_turn)
    assert (state, state_of(session.reading, 3, silent)) == ("working", "waiting")
    assert session["last_assistant_text"].startswith("Done.")
    assert (session.tokens, session["estimated_cost_usd"]) == ((2500, 1, 0, 0), 0.0042)
    assert (session["model_name"], session["agent_version"]) == ("alpha", "0.86.2")


def test_an_earlier_run_is_not_this_session(session):
    cached = "> Tokens: 12k sent, 2.0k cache write, 9.0k cache hit, 30 received.\n"
    write(session, run("10:00:00") + TOKENS + run("11:00:00") + cached + own("Cost: $0.02 message"))
    assert (session.tokens, session["estimated_cost_usd"]) == ((1000, 30, 9000, 2000), 0.02)
    assert len(session.responses) == 2


def test_only_the_providers_failure_is_an_error(session):
    assert write(session, run("10:00:00") + own("> ZeroDivisionError: in a test")) == "ready"
    failure = own("> litellm.RateLimitError: slow down")
    assert (
        write(session, own("#### Again") + failure + own("> Retrying in 0.2 seconds...")) == "error"
    )
    assert session["session_error"]["retry_in_ms"] == 200
    assert write(session, REPLY) == "working"
    assert write(session, failure) == "error"


def test_the_history_is_found_at_the_top_of_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "src").mkdir()
    find = ADAPTERS["aider"].transcript_of_process
    assert find(7, str(tmp_path / "src")) is None
    append(tmp_path / HISTORY, b"")
    found = find(7, str(tmp_path / "src"))
    assert (found.session_id, found.path) == ("proc-7", str(tmp_path / HISTORY))
