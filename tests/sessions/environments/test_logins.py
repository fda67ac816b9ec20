"""Keeping staged logins current, on a clock that is wound by hand."""

from types import SimpleNamespace

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock, deferLater

from mjolnir.config import MachineSettings, Target
from mjolnir.sessions.environments.login_renewal import LoginRenewer
from mjolnir.sessions.environments.logins import Logins
from mjolnir.targets.site import TargetSite

SITE = TargetSite(
    MachineSettings("rack", "ssh", host="rack"), Target("rack", "bare"), "mj-rack"
).to_json()
PROFILE = SimpleNamespace(id="work", kind="claude", home="/home/me/.claude")


class Machines:
    """Stands in for the jobs, and answers for every host but `silent`."""

    def __init__(self):
        self.clock = Clock()
        configuration = SimpleNamespace(last_good=SimpleNamespace(environment_of=lambda _: {}))
        self.logins = Logins(self.clock, self, LoginRenewer(self.clock, configuration, self, "/c"))
        self.expires_at, self.renewals, self.is_online = None, [], True
        self.login = "first"
        self.received = {}
        self._sent = []

    def session_on(self, host):
        session = SimpleNamespace(
            id=host,
            environment=SimpleNamespace(id=host, worker_directory="/workers/{}".format, site=SITE),
            record=SimpleNamespace(environment_id=host, profile_id=PROFILE.id),
            snapshot=SimpleNamespace(takes_prompts=True, hold=None),
        )
        self.logins.keep_current(session, PROFILE)
        return session

    def sent_in_a_minute(self):
        self._sent = []
        self.clock.advance(60)
        return self._sent

    def is_here(self, environment):
        return False

    async def run(self, environment, name, request):
        if name == "read_home":
            return {"files": {"it": self.login}, "login": "it", "expires_at": self.expires_at}
        if name == "renew_login":
            self.renewals.append(self.clock.seconds())
            await deferLater(self.clock, 1)
            if self.is_online:
                self.login, self.expires_at = "renewed", self.clock.seconds() + 3600
            return {}
        self.received[environment.id] = request["files"]["it"]
        self._sent.append((environment.id, request["files"]["it"]))
        return await Deferred() if environment.id == "silent" else {}


@pytest.fixture
def machines():
    return Machines()


def test_a_changed_login_is_sent_once_and_waits_for_no_silent_host(machines):
    machines.session_on("silent")
    machines.session_on("rack")
    assert machines.sent_in_a_minute() == [("silent", "first"), ("rack", "first")]
    assert machines.sent_in_a_minute() == []
    machines.login = "second"
    assert machines.sent_in_a_minute() == [("rack", "second")]


@pytest.mark.parametrize("field", ["profile_id", "environment_id"])
def test_a_login_does_not_follow_a_session_that_has_moved_on(machines, field):
    setattr(machines.session_on("rack").record, field, "another")
    assert machines.sent_in_a_minute() == []
    assert machines.clock.getDelayedCalls() == []


def test_ten_sessions_share_one_renewal_as_soon_as_it_is_due(machines):
    machines.expires_at = 70 + 295
    hosts = [machines.session_on(f"rack{n}").id for n in range(10)]
    machines.sent_in_a_minute()
    machines.clock.pump([1] * 11)
    assert machines.renewals == [70]
    assert machines.sent_in_a_minute() == []
    assert machines.received == dict.fromkeys(hosts, "renewed")


def test_a_renewal_that_fails_is_tried_again_ever_more_slowly(machines):
    machines.expires_at, machines.is_online = 1, False
    machines.session_on("rack")
    machines.clock.pump([1] * 300)
    assert machines.renewals == [60, 91, 152, 273]
