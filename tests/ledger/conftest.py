from zoneinfo import ZoneInfo

import pytest
from twisted.internet.defer import maybeDeferred, succeed

from mjolnir.ledger.git import GitHistory
from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.service import Charts
from mjolnir.ledger.prices import Prices
from mjolnir.ledger.report import CostReports
from mjolnir.ledger.service import Ledger
from mjolnir.model.spend import Account, Selection
from mjolnir.store.observations import Observed, observe
from tests.support.memory import Memory, result_of
from tests.support.repositories import ENVIRONMENT
from tests.support.spending import MODEL


class Accounting(Memory):
    """A ledger and its charts in this process."""

    def __init__(self, path, zone="UTC"):
        super().__init__(path)
        self.overrides = {}
        self.restart(zone)

    def restart(self, zone):
        prices = Prices(self.clock, maybeDeferred, lambda: self.overrides)
        self.ledger = Ledger(
            self.clock, self.database, prices, ZoneInfo(zone), lambda: succeed(None)
        )
        self.history = Charts(
            self.clock, maybeDeferred, self.database, self.ledger, GitHistory(ENVIRONMENT)
        )

    def post(self, session, name, at, counts=(100, 20, 0, 0, 0), cost=0, **labels):
        usual = Account("claude-code", session, None, "/work/app", "app", "main", MODEL)
        posting = usual._replace(**labels), [(name, round(at * 1000), *counts, cost)]
        result_of(self.ledger.post([posting], {}))

    def seen(self, session, project="app", cwd="", head="", is_managed=False, is_subagent=False):
        facts = (is_managed, is_subagent, project, "main", str(cwd), head, self.clock.seconds())
        self.write(observe, Observed(session, "claude-code", *facts))

    def chart(self, with_managed=True, **query):
        return result_of(self.history.chart(ChartQuery(**query), with_managed))

    def lines(self, by, since=None, until=None, zone=None):
        zone = ZoneInfo(zone) if zone else self.ledger.zone
        reports = CostReports(self.database, self.ledger)
        lines, _ = result_of(reports.lines(by, since, until, zone, Selection()))
        return {line.key: line.sums for line in lines}

    def costs(self, by="session", **options):
        return {key: sums.cost for key, sums in self.lines(by, **options).items()}


@pytest.fixture(scope="session")
def open_accounting(tmp_path_factory):
    return lambda zone="UTC": Accounting(tmp_path_factory.mktemp("office") / "store", zone)


@pytest.fixture
def accounting(open_accounting):
    accounting = open_accounting()
    yield accounting
    accounting.database.close()
