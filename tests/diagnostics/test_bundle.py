import io
import json
import tarfile

from mjolnir.diagnostics.bundle import build_bundle
from mjolnir.locations import Locations

CONFIG = """
[profiles.work]
kind = "claude"
command = ["agent", "--login", "hidden-argument"]
environment = { ODD = "hidden-setting", model = "hidden-model" }
[phone]
enabled = false
"""
LOG = """\
started in {home}/project
hidden-token hidden-setting hidden-stored hidden-variable hidden-second-line
https://me:hidden@host/x?access_token=hidden&page=2 Authorization: Bearer hidden-bearer
sk-ant-hidden-0123456789 {{"api_key": "hidden"}}
"""


def bundle(home, **files):
    environ = {"HOME": str(home), "MJ_CONFIG_DIR": str(home), "MJ_DATA_DIR": str(home)}
    for name, text in files.items():
        (home / name).write_text(text)
    packed = build_bundle(Locations.find(environ), {"SOME_API_KEY": "hidden-variable"})
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        return {each.name: archive.extractfile(each).read().decode() for each in archive}


def test_it_holds_the_settings_and_the_log_but_no_secret(tmp_path):
    receipt = {"original": "hidden", "changes": ["codex/hooks/hooks.json"]}
    files = {
        "config.toml": CONFIG,
        "secrets.toml": 'a = "hidden-stored"\nb = "first line\\nhidden-second-line"',
        "api-token": "hidden-token\n",
        "installed.json": json.dumps({"files": {"/hooks.json": receipt}}),
        "daemon.log": LOG.format(home=tmp_path),
    }
    members = bundle(tmp_path, **files)
    assert "hidden" not in str(members)
    assert str(tmp_path) not in str(members)
    assert members["daemon.log"].startswith("started in ~/project\n")
    config = json.loads(members["config.json"])
    assert (config["profiles"]["work"]["kind"], config["phone"]) == ("claude", {"enabled": False})
    assert json.loads(members["installed.json"]) == {"/hooks.json": receipt["changes"]}
    assert json.loads(members["stores.json"])["api-token"]["bytes"] == 13


def test_a_broken_configuration_is_named_and_not_quoted(tmp_path):
    members = bundle(tmp_path, **{"config.toml": 'a = "hidden', "daemon.log": "hidden"})
    assert "hidden" not in str(members)
    assert json.loads(members["about.json"])["problems"][0].startswith("~/config.toml: ")
