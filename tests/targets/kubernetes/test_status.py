"""The samples are cut down from what Kubernetes 1.34 reported."""

import pytest

from mjolnir.targets.kubernetes.status import PodState, has_started, status_of

RUNNING = {"running": {}}
OUT_OF_MEMORY = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
STOPPED = {"terminated": {"exitCode": 143, "reason": "Error"}}
NO_PYTHON = {"terminated": {"exitCode": 128, "reason": "StartError", "message": "no python3"}}
FULL = "0/1 nodes are available: 1 Insufficient cpu."
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "message": FULL}
SCHEDULED = {"type": "PodScheduled", "status": "True"}
DRAINED = {"type": "DisruptionTarget", "status": "True", "message": "Eviction API: evicting"}
TOO_LARGE = "Pod ephemeral local storage usage exceeds the total limit of containers 10Mi."


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def pod(state=None, last=None, conditions=(SCHEDULED,), deleted=False, **status):
    agent = {"name": "agent", "image": "dev:1", "resources": {"limits": {"memory": "128Mi"}}}
    if state:
        status["containerStatuses"] = [
            {"name": "added-by-the-cluster", "state": waiting("CrashLoopBackOff")},
            {"name": "agent", "state": state, "lastState": last or {}},
        ]
    return {
        "metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"} if deleted else {},
        "spec": {"nodeName": "node1", "containers": [agent]},
        "status": {"conditions": list(conditions), **status},
    }


@pytest.mark.parametrize(
    ("sample", "state", "reason"),
    [
        (pod(conditions=[]), "WAITING", "is waiting for a node"),
        (pod(conditions=[UNSCHEDULABLE]), "WAITING", f"is waiting for a node: {FULL}"),
        (pod(), "WAITING", "is starting on the node node1"),
        (pod(waiting("ContainerCreating")), "WAITING", "is starting on the node node1"),
        (pod(STOPPED), "WAITING", "stopped with exit status 143"),
        (pod(RUNNING), "RUNNING", "is running"),
        (
            pod(RUNNING, OUT_OF_MEMORY),
            "RUNNING",
            "was restarted after it ran out of memory (its limit is 128Mi)",
        ),
        (pod(OUT_OF_MEMORY), "STUCK", "ran out of memory (its limit is 128Mi)"),
        (pod(waiting("ErrImagePull", "refused")), "STUCK", "cannot pull its image dev:1: refused"),
        (pod(waiting("RunContainerError"), NO_PYTHON), "STUCK", "cannot start: no python3"),
        (
            pod(STOPPED, phase="Failed", reason="Evicted", message=f"{TOO_LARGE} "),
            "LOST",
            f"was evicted: {TOO_LARGE}",
        ),
        (
            pod(RUNNING, conditions=[SCHEDULED, DRAINED], deleted=True),
            "LOST",
            "was evicted: Eviction API: evicting",
        ),
        (pod(RUNNING, deleted=True), "LOST", "was deleted"),
        (pod(phase="Succeeded"), "LOST", "was ended by its node"),
    ],
)
def test_each_status_has_its_own_reason(sample, state, reason):
    assert status_of(sample) == (PodState[state], reason)


def test_a_pod_that_is_only_marked_for_eviction_is_not_lost():
    assert status_of(pod(RUNNING, conditions=[SCHEDULED, DRAINED])).state is PodState.RUNNING


def test_a_pod_has_started_unless_it_is_certain_that_it_has_not():
    never = [pod(), pod(waiting("ErrImagePull")), pod(waiting("RunContainerError"), NO_PYTHON)]
    maybe = [pod(RUNNING), pod(waiting("CrashLoopBackOff"), STOPPED), pod(phase="Failed")]
    assert not any(map(has_started, never))
    assert all(map(has_started, maybe))
