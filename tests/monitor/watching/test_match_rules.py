import pytest

from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.process_environment import Launcher, ProviderEndpoint, launcher_of, route_of
from mjolnir.monitor.watching.match_rules import Unbound, guess, leaders


def process(pid, parent=1, started=0, cwd="/work", **fields):
    return Process(pid, started, parent, "agent", cwd, **fields)


@pytest.mark.parametrize(
    ("claimants", "expected"), [((), [2, 2, 4]), ((3,), [3, 3, 4]), ((2, 3), [2, 3, 4])]
)
def test_a_launcher_and_its_child_are_one_agent(claimants, expected):
    found = leaders([process(2), process(3, parent=2), process(4)], claimants)
    assert [each.pid for each in found.values()] == expected


def test_a_guess_prefers_the_newest_free_process_that_was_there_in_time():
    processes = [
        process(2, started=10),
        process(3, started=20),
        process(4, started=90),
        process(5, started=25, cwd="/other"),
        process(6, started=25, is_managed=True),
    ]
    session = Unbound("/work", began=30, modified=40)
    assert [guess(session, processes, busy, {}).pid for busy in ((), (3,), (2, 3))] == [3, 2, 3]
    assert guess(Unbound(None, 30, 40), processes, (), {}) is None
    assert guess(Unbound(None, 30, 40), processes, (2, 3), {}).pid == 5


def test_a_launcher_is_read_from_the_environment():
    environ = {"TMUX": "/tmp/a,b,12,0", "TMUX_PANE": "%3", "KITTY_PID": "9", "VSCODE_PID": "²"}
    assert launcher_of(environ, None) == Launcher(
        tmux_pane="%3", tmux_socket="/tmp/a,b", kitty_pid=9
    )
    assert launcher_of({}, None) is None


@pytest.mark.parametrize(
    ("url", "route"),
    [
        ("", ProviderEndpoint("absent")),
        (
            "https://a:b@x.test/k?k#k",
            ProviderEndpoint("observed", "https://x.test", "OPENAI_BASE_URL", False),
        ),
        (
            "http://[::1]:80/v1",
            ProviderEndpoint("observed", "http://[::1]:80", "OPENAI_BASE_URL", True),
        ),
        ("https://user:12/34@x.test", ProviderEndpoint("malformed")),
        ("https://user:12?34@x.test", ProviderEndpoint("malformed")),
        ("https://user:secret", ProviderEndpoint("malformed")),
        ("sk-secret", ProviderEndpoint("malformed")),
    ],
)
def test_a_route_keeps_no_secret(url, route):
    assert route_of("codex", {"OPENAI_BASE_URL": url, "ANTHROPIC_BASE_URL": "http://x"}) == route


def test_a_conversation_opened_at_launch_is_not_given_to_a_later_process():
    processes = [Process(1, 10, 0, "codex", "/work"), Process(2, 20, 0, "codex", "/work")]
    assert guess(Unbound("/work", began=30, modified=40, created=11), processes, (), {}).pid == 1
