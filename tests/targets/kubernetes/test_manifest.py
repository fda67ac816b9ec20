import json

import pytest

from mjolnir.config import MachineSettings, Target
from mjolnir.config.kubernetes import PodSettings
from mjolnir.targets.kubernetes.manifest import PodOrigin, origin_of, session_pod, sweeper_pod
from mjolnir.targets.site import Size, TargetSite


def site(size=None, pull_policy="auto", **settings):
    pod = PodSettings("work", "agents", **settings)
    keys = {"image": "dev:1", "pull_policy": pull_policy, "environment": {"KEY": "sk-secret"}}
    return TargetSite(
        MachineSettings("local", "local"), Target("k", "kubernetes", pod=pod, **keys), "mj-1", size
    )


def container(pod):
    [only] = pod["spec"]["containers"]
    return only


def test_a_pod_is_given_no_secret_unless_an_account_is_named():
    pod = session_pod(site())
    assert "sk-secret" not in json.dumps(pod)
    assert pod["spec"]["automountServiceAccountToken"] is False
    spec = session_pod(site(service_account="agent"))["spec"]
    assert (spec["serviceAccountName"], spec["automountServiceAccountToken"]) == ("agent", True)


def test_only_the_sweeper_sees_the_whole_claim():
    claimed = site(volume_claim="files")
    own, sweeper = session_pod(claimed), sweeper_pod(claimed)
    assert own["spec"]["volumes"][0]["persistentVolumeClaim"] == {"claimName": "files"}
    assert container(own)["volumeMounts"][0]["subPath"] == "mj-1"
    assert "subPath" not in container(sweeper)["volumeMounts"][0]
    assert sweeper["metadata"]["name"] != own["metadata"]["name"]


def test_a_sessions_size_replaces_only_cpu_and_memory():
    sized = site(Size(4.0, 2**33), requests={"cpu": "1"}, limits={"nvidia.com/gpu": "1"})
    chosen = {"cpu": "4", "memory": "8589934592"}
    assert container(session_pod(sized))["resources"] == {
        "requests": chosen,
        "limits": {**chosen, "nvidia.com/gpu": "1"},
    }


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("auto", None),
        ("always", "Always"),
        ("newer", "Always"),
        ("missing", "IfNotPresent"),
        ("never", "Never"),
    ],
)
def test_pull_policies(ours, theirs):
    assert container(session_pod(site(pull_policy=ours))).get("imagePullPolicy") == theirs


def test_a_pod_tells_where_it_came_from():
    assert origin_of(session_pod(site())) == PodOrigin(is_ours=True, is_replacement=False)
    assert origin_of(session_pod(site(), replacement=True)).is_replacement
    assert not origin_of({"metadata": {"name": "mj-1"}}).is_ours
