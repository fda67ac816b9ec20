import shutil

import pytest

from tests.support.repositories import CheckpointJobs, Machine, make_repository
from tests.support.workers import Worker


class Site(Worker):
    """A place where a session runs: a user's home, a checkout and a worker's directory."""

    def __init__(self, archive, root, keeper, checkout):
        super().__init__(archive, root)
        self.root, self.user = root, root / "user"
        self.staging = self.directory / "conversation"
        self._keeper, self._checkout = keeper, checkout
        self._machine = Machine(archive, root / "machine")

    def job(self, name, native_id, **more):
        unknown = ("session_id", "epoch", "seed", "commands")
        request = {key: value for key, value in self.launch.items() if key not in unknown}
        request = {**request, "native_id": native_id, "staging": self.staging, **more}
        self._machine.environment = self.environ
        return self._machine.run(f"conversation_{name}", **request)

    def save(self, native_id):
        """Gather and capture, as a checkpoint does."""
        native = self.job("gather", native_id).result["native"]
        assert native
        self._keeper.checkpoint(self._checkout, native=native)

    def unpack(self):
        native = {"root": str(self.staging), "files": ["**"]}
        self._keeper.restore(self._checkout, native=native, native_only=True)

    def receive(self, native_id, **more):
        """Restore and place the latest checkpoint's conversation."""
        self.unpack()
        assert self.job("restore", native_id, **more).result == {}
        assert not self.staging.exists()

    def delete(self):
        self.clean_up()
        shutil.rmtree(self.root)


@pytest.fixture
def new_site(archive, tmp_path):
    machine = Machine(archive, tmp_path / "machine")
    keeper = CheckpointJobs(archive, tmp_path / "daemon", machine)
    checkout = machine.prepare(make_repository(tmp_path / "source", {"README.md": "hello\n"}))
    sites = []

    def new_site(name):
        sites.append(Site(archive, tmp_path / name, keeper, checkout))
        return sites[-1]

    yield new_site
    for site in sites:
        if site.directory.exists():
            site.clean_up()
