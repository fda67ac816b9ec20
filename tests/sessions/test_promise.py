"""Prompts, interrupts, lifecycle requests and kills, in any order and without waiting.

Each prompt appends its id to a file in the checkout, which is then held against what the API said.
MJ_TEST_THOROUGH=1 runs for some minutes.
"""

import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.support.crashing_daemon import LOST, THOROUGH, CrashingDaemon
from tests.support.daemon import wait_until
from tests.support.leftovers import assert_tidy
from tests.support.processes import processes_under
from tests.support.sessions import (
    MESSY_WORK,
    SCRIPTED_AGENT,
    quirky_profiles,
    start_session,
    state_of,
)

LOG = "ran.log"
REQUESTS = [
    ("POST", "/suspend", {"acknowledge_unpublished_work": True}),
    ("POST", "/resume", {}),
    ("POST", "/restart", {}),
    ("POST", "/move", {"profile_id": "twin", "target_id": "localhost", "queue": "start"}),
    ("POST", "/move", {"profile_id": "scripted", "target_id": "second", "queue": "start"}),
    ("DELETE", "/move", None),
    ("POST", "/checkpoint", {}),
    ("POST", "/interrupt-turn", {}),
]
# Not a wait for anything: it moves the next action to another point of whatever is under way.
delays = st.sampled_from([0, 0.02, 0.1, 0.25, 0.5])


class Promise(RuleBasedStateMachine):
    def __init__(self, daemon, project):
        super().__init__()
        self.daemon = daemon
        self.session = start_session(daemon, project, prompt=f"{MESSY_WORK} && touch {LOG}")
        self.work = self.work_now()
        self.texts, self.turns, self.outcomes = {}, {}, {}

    @rule(seconds=st.sampled_from([0, 0.3]), count=st.integers(1, 3))
    def prompt(self, seconds, count):
        if self.session.get()["lifecycle"] == "suspended":
            self.session.request("POST", "/resume")
        for _ in range(count):
            name = f"prompt-{len(self.texts)}"
            self.texts[name] = f"run: echo {name} >> {LOG}; sleep {seconds}"
            self.send(name)

    @rule(data=st.data())
    def send_again(self, data):
        # Drawn without regard to what has happened, which differs from run to run.
        name = f"prompt-{data.draw(st.integers(0, 5))}"
        if name in self.texts:
            self.send(name)

    @rule(requests=st.lists(st.tuples(st.sampled_from(REQUESTS), delays), min_size=1, max_size=3))
    def ask(self, requests):
        self.prompt(seconds=0.3, count=2)
        for request, delay in requests:
            reply = self.session.request(*request)
            assert reply.status in (200, 202, 409, 500, 503), reply.body
            time.sleep(delay)

    @rule(victims=st.sets(st.sampled_from(["daemon", "worker", "agent"]), min_size=1), delay=delays)
    def kill(self, victims, delay):
        if self.session.get()["lifecycle"] == "live":
            self.prompt(seconds=0.3, count=2)
        last_words = {"worker": "serve", "agent": str(SCRIPTED_AGENT)}
        for process in processes_under(self.daemon.data_dir):
            if any(process.info["cmdline"][-1:] == [last_words.get(each)] for each in victims):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        if "daemon" in victims:
            self.daemon.crash()
        time.sleep(delay)

    @rule()
    def settle(self):
        """However it was left, the session comes to rest, takes a prompt and has kept its word."""
        session = self.session
        rested = session.wait()
        assert rested["outcome"] != "timeout", rested
        assert rested["session"]["lifecycle"] in ("live", "suspended"), rested
        if rested["session"]["lifecycle"] == "suspended":
            session.resume()
        # The agent may have been killed a moment ago, and not yet been missed.
        wait_until(lambda: session.turn("say: hello", queue=True)["outcome"] == "finished")
        assert session.answer("recall").startswith(MESSY_WORK)
        assert self.work_now() == self.work
        self.check_turns((session.directory / LOG).read_text().split())
        assert_tidy(self.daemon)

    def teardown(self):
        try:
            self.settle()
        finally:
            self.session.destroy()
        assert_tidy(self.daemon)

    def send(self, name):
        body = {"text": self.texts[name], "command_id": name, "queue": True}
        reply = self.session.request("POST", "/prompt", body)
        assert reply.status in (202, 409, 503, LOST), reply.body
        if reply.status == 202:
            assert self.turns.setdefault(name, reply.json["turn_id"]) == reply.json["turn_id"]

    def check_turns(self, ran):
        begun = Counter(self.session.texts("user"))
        assert len(ran) == len(set(ran)), ran
        assert all(begun[self.texts[name]] == 1 for name in ran)
        endings = [e["data"]["turn"] for e in self.session.events() if e["type"] == "turn_ended"]
        reasons = {each["accepted_ordinal"]: each["outcome"].get("reason") for each in endings}
        for name, turn_id in self.turns.items():
            ended = self.session.wait(turn_id)
            # Only an agent that is killed as it starts keeps a queued prompt from its turn.
            assert begun[self.texts[name]] == (reasons[turn_id] != "startup_failed"), ended
            assert ended["outcome"] in ("finished", "cancelled", "error"), ended
            assert ended["outcome"] != "finished" or name in ran, ended
            assert self.outcomes.setdefault(name, ended["outcome"]) == ended["outcome"]
        accepted = [self.turns[name] for name in ran if name in self.turns]
        assert accepted == sorted(accepted)

    def work_now(self):
        files, status, history = state_of(self.session.directory)
        return {**files, LOG: None}, status, history


@pytest.mark.slow
@pytest.mark.timeout(3600 if THOROUGH else 400)
def test_no_prompt_is_lost_or_run_twice_and_no_work_is_lost(tmp_path, project):
    chosen = settings(
        max_examples=10 if THOROUGH else 4,
        stateful_step_count=25 if THOROUGH else 8,
        # A run depends on timing, so a failure cannot be made smaller.
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with CrashingDaemon(tmp_path / "crashing", quirky_profiles()) as daemon:
        run_state_machine_as_test(lambda: Promise(daemon, project), settings=chosen)
        assert "Traceback" not in daemon.log, daemon.log
