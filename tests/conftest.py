import pytest
from hypothesis import settings

from mjolnir.targets.archive import build_archive

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """The worker's archive, as the daemon ships it."""
    return build_archive(tmp_path_factory.mktemp("archive"))
