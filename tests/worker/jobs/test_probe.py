import pytest

from mjolnir.protocol.frames import WireError
from tests.support.jobs import run_job
from tests.support.workers import SCRIPTED_AGENT, is_running


@pytest.fixture
def probe(archive, worker, tmp_path):
    """Runs the job, and checks that it leaves nothing behind."""
    temporary, pid = tmp_path / "tmp", tmp_path / "pid"
    temporary.mkdir()
    script = 'sleep 600 >/dev/null & echo $! > "$0"; exec "$@"'

    def run(quirks="", **fields):
        left_out = ("session_id", "epoch", "seed", "commands")
        request = {key: value for key, value in worker.launch.items() if key not in left_out}
        request["command"] = ["/bin/sh", "-c", script, str(pid), *SCRIPTED_AGENT]
        request["environment"] = {"SCRIPTED_AGENT_QUIRKS": quirks}
        environ = {**worker.environ, "TMPDIR": str(temporary)}
        options = run_job(archive, "probe", {**request, **fields}, env=environ).result["options"]
        return {option["key"]: option["current"] for option in options}

    yield run
    assert not is_running(int(pid.read_text()))
    assert not list(temporary.iterdir())
    assert not worker.directory.exists()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (None, {"model": "small", "effort": "low"}),
        ("unknown", {"model": "small", "effort": "low"}),
        ("large", {"model": "large"}),
    ],
)
def test_the_options_are_those_of_the_model(probe, model, options):
    assert probe("narrow-model", model=model) == options


@pytest.mark.parametrize(
    ("quirks", "cause"),
    [
        ("exit-on=initialize", "node: not found"),
        ("refuse=session/new", "Authentication required"),
        ("refuse=session/set_config_option", "Authentication required"),
    ],
)
def test_a_failure_gives_its_cause(probe, quirks, cause):
    with pytest.raises(WireError, match=cause) as failure:
        probe(quirks, model="large")
    assert failure.value.code == "failed"
