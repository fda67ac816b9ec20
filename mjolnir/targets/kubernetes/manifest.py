"""The pods that are asked of a cluster. Whoever can read pods can read these: no secret is here."""

from typing import NamedTuple

from mjolnir.config.kubernetes import PodSettings
from mjolnir.protocol import Json
from mjolnir.targets.site import TargetSite

CONTAINER = "agent"
WORKSPACE = "/workspace"
HOME = f"{WORKSPACE}/home"

_MANAGER_LABEL = "app.kubernetes.io/managed-by"
_MANAGER = "mjolnir"
_ENVIRONMENT_LABEL = "app.kubernetes.io/instance"
_REPLACEMENT_ANNOTATION = "mjolnir/replacement"
# Kubernetes' `Always` downloads only what has changed. With `auto`, it chooses by the tag.
_PULL_POLICIES = {
    "always": "Always",
    "newer": "Always",
    "missing": "IfNotPresent",
    "never": "Never",
}
# Process 1 inherits every orphan, and the kernel reaps the children of one that ignores SIGCHLD.
# Were it to exit with 0, the kubelet would call an evicted pod a success, and give no reason.
_INIT = """
import signal, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
while True:
    signal.pause()
"""


class PodOrigin(NamedTuple):
    is_ours: bool
    # It took the place of a lost pod, whose files are on the claim.
    is_replacement: bool


def settings_of(site: TargetSite) -> PodSettings:
    assert site.target.pod is not None
    return site.target.pod


def origin_of(pod: Json) -> PodOrigin:
    metadata = pod["metadata"]
    return PodOrigin(
        metadata.get("labels", {}).get(_MANAGER_LABEL) == _MANAGER,
        _REPLACEMENT_ANNOTATION in metadata.get("annotations", {}),
    )


def session_pod(site: TargetSite, *, replacement: bool = False) -> Json:
    """Of a claim it sees only its own directory, so sessions cannot read each other's logins."""
    own_directory = {"subPath": site.name} if settings_of(site).volume_claim else {}
    pod = _pod(site, site.name, own_directory)
    if replacement:
        pod["metadata"]["annotations"] = {_REPLACEMENT_ANNOTATION: "true"}
    return pod


def sweeper_pod(site: TargetSite) -> Json:
    """It sees the whole claim, as it must to remove the session's directory."""
    return _pod(site, f"{site.name}-sweep", {})


def _pod(site: TargetSite, name: str, mount: Json) -> Json:
    settings = settings_of(site)
    claim = settings.volume_claim
    volume: Json = {"persistentVolumeClaim": {"claimName": claim}} if claim else {"emptyDir": {}}
    spec = {
        "containers": [_container(site, mount)],
        "volumes": [{"name": "workspace", **volume}],
        # An emptyDir outlives a container, but not a pod that has ended.
        "restartPolicy": "Always",
        "nodeSelector": dict(settings.node_selector),
        "automountServiceAccountToken": settings.service_account is not None,
        "enableServiceLinks": False,
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
    }
    if settings.service_account:
        spec["serviceAccountName"] = settings.service_account
    labels = {_MANAGER_LABEL: _MANAGER, _ENVIRONMENT_LABEL: site.name}
    metadata = {"name": name, "labels": labels}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _container(site: TargetSite, mount: Json) -> Json:
    settings, size = settings_of(site), site.size
    chosen = {"cpu": f"{size.cpus:g}", "memory": str(size.memory_bytes)} if size else {}
    container = {
        "name": CONTAINER,
        "image": site.target.image,
        "command": ["python3", "-I", "-S", "-c", _INIT],
        "env": [{"name": "HOME", "value": HOME}],
        "resources": {
            "requests": {**settings.requests, **chosen},
            "limits": {**settings.limits, **chosen},
        },
        "volumeMounts": [{"name": "workspace", "mountPath": WORKSPACE, **mount}],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    if policy := _PULL_POLICIES.get(site.target.pull_policy):
        container["imagePullPolicy"] = policy
    return container
