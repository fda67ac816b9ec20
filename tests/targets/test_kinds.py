from types import SimpleNamespace

import pytest
from attrs import evolve

from mjolnir import config
from mjolnir.targets.kinds import Targets
from mjolnir.targets.site import TargetSite

STORED = config.MachineSettings("rack", "ssh", host="rack", user="me", workspace_prefix="/old")


@pytest.mark.parametrize(
    ("changes", "followed"),
    [
        ({"extra_args": ("-p", "2"), "workspace_prefix": "/new"}, {"extra_args": ("-p", "2")}),
        ({"host": "other", "client": "conch"}, {}),
        ({"user": "other", "client": "conch"}, {}),
    ],
)
def test_an_environment_is_looked_for_where_it_was_made(changes, followed):
    configured = SimpleNamespace(machines={"rack": evolve(STORED, **changes)})
    targets = Targets(None, None, None, None, lambda: configured, None)
    site = TargetSite(STORED, config.Target(id="box", kind="podman", machine="rack"), "mj-box")
    found = targets.site_of(SimpleNamespace(site=site.to_json()))
    assert found.machine == evolve(STORED, **followed)
