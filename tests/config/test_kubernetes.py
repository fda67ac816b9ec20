import pytest

from mjolnir.config.kubernetes import PodSettings
from mjolnir.model import codec

LEAST = """
[targets.pods]
kind = "kubernetes"
context = "arn:aws:eks:eu-west-1:1:cluster/work"
namespace = "agents"
image = "registry.example.org/dev:1"
"""
FULL = f"""{LEAST}
pull_policy = "missing"
requests = {{ cpu = "500m", memory = "4Gi" }}
limits = {{ memory = "8e9", "nvidia.com/gpu" = "1" }}
node_selector = {{ "kubernetes.io/arch" = "arm64" }}
service_account = "agent"
volume_claim = "agent.files"
"""


def test_every_key_is_read(load):
    config = load(FULL)
    assert config.warnings == ()
    assert config.fused_kind(config.targets["pods"]) == "kubernetes"
    assert config.targets["pods"].pod == PodSettings(
        "arn:aws:eks:eu-west-1:1:cluster/work",
        "agents",
        {"cpu": "500m", "memory": "4Gi"},
        {"memory": "8e9", "nvidia.com/gpu": "1"},
        {"kubernetes.io/arch": "arm64"},
        "agent",
        "agent.files",
    )
    assert config.revision != load(LEAST).revision


@pytest.mark.parametrize("text", [LEAST, FULL])
def test_the_settings_can_be_stored(load, text):
    settings = load(text).targets["pods"].pod
    assert codec.loads(codec.dumps(settings), PodSettings) == settings


@pytest.mark.parametrize("key", ["context", "namespace", "image"])
def test_where_and_what_to_run_is_never_guessed(refusal, key):
    text = "\n".join(line for line in LEAST.splitlines() if not line.startswith(key))
    assert f"targets.pods.{key} is required" in refusal(text)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('limits.memory = "4 GB"', "limits.memory must be a quantity"),
        ('requests.cpu = "-1"', "requests.cpu must be a quantity"),
        ("requests.cpu = 2", "requests.cpu must be a string"),
        ('volume_claim = "--all"', "volume_claim must be a name"),
        ('service_account = "a/b"', "service_account must be a name"),
        ('volume_clam = "a"', "volume_clam is not a known key; did you mean 'volume_claim'?"),
        ('memory = "4g"', "memory is not a known key"),
        ('machine = "local"', "machine is not a known key"),
    ],
)
def test_a_bad_key_is_named(refusal, line, complaint):
    assert f"targets.pods.{complaint}" in refusal(LEAST + line)


def test_other_kinds_do_not_take_its_keys(load):
    config = load('[targets.box]\nkind = "podman"\nnamespace = "a"\npod.context = "a"')
    assert config.targets["box"].pod is None
    assert len(config.warnings) == 2
