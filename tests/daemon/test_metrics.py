import json
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mjolnir.model.events import session_fault
from mjolnir.sessions.conversation.turn_counts import TurnCounts
from tests.support.http_client import exchange
from tests.support.memory import result_of
from tests.support.sessions import start_session


def scrape(daemon):
    with closing(daemon.connect()) as connection:
        token = {"Authorization": f"Bearer {daemon.token}"}
        text = exchange(connection, "GET", "/metrics", None, token).body.decode()
    families = text_string_to_metric_families(text)
    return {
        " ".join([sample.name.removeprefix("mjolnir_"), *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.slow
def test_metrics_need_the_token_and_follow_the_work(own, project, tmp_path):
    with closing(own.connect()) as connection:
        assert exchange(connection, "GET", "/metrics").status == 401
    assert own.monitor("GET", "/metrics").status == 404
    session = start_session(own, project)
    result = {"stopReason": "max_tokens", "usage": {"inputTokens": 50, "outputTokens": 7}}
    session.turn(f"reply: {json.dumps({'result': result})}")
    session.prompt(f"until: {tmp_path / 'go'}")
    queued = session.prompt("say: next", queue=True)
    session.until_said("waiting")
    wanted = {
        "sessions running": 1,
        "turns_running": 1,
        "prompts_queued": 1,
        "workers_unreachable": 0,
        "turns_total failed": 1,
        "turns_total completed": 0,
    }
    now = scrape(own)
    assert {name: now[name] for name in wanted} == wanted
    assert sum(value for name, value in now.items() if name.startswith("tokens ")) == 57
    (tmp_path / "go").touch()
    session.wait(queued)
    session.destroy()
    now = scrape(own)
    assert (now["sessions running"], now["turns_total completed"]) == (0, 2)
    assert now["process_open_fds"] > 0


def test_a_burst_of_more_events_than_the_feed_keeps_is_all_counted(memory):
    session, tally = memory.add_session(), TurnCounts(memory.clock, memory.database, memory.feed)
    tally.start()
    for count in (600, 1):
        result_of(session.commit(events=[session_fault(0, "worker_restarted", "")] * count))
    result_of(tally.stop())
    assert tally.faults == {"worker_restarted": 601}
