import pytest
from twisted.internet.defer import maybeDeferred
from twisted.internet.task import Clock

from mjolnir.hub.tokens import HubTokens
from mjolnir.store.database import Database
from mjolnir.store.schema import HUB_SCHEMA, migrations


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def database(tmp_path):
    database = Database(str(tmp_path / "hub.sqlite3"), maybeDeferred, maybeDeferred)
    database.open(migrations(HUB_SCHEMA))
    yield database
    database.close()


@pytest.fixture
def tokens(clock, database):
    return HubTokens(clock, database)
