"""What a pod's status means for the environment in it."""

from enum import Enum, auto
from typing import NamedTuple

from mjolnir.protocol import Json
from mjolnir.targets.kubernetes.manifest import CONTAINER

_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName")
_CREATION_FAILURES = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError")
_START_FAILURES = ("StartError", "ContainerCannotRun")


class PodState(Enum):
    RUNNING = auto()
    # It may run soon.
    WAITING = auto()
    # The cluster has tried to run it, and failed.
    STUCK = auto()
    # It will never run again.
    LOST = auto()


class PodStatus(NamedTuple):
    state: PodState
    # It completes "the pod NAME".
    reason: str


ABSENT = PodStatus(
    PodState.LOST, "no longer exists: it was deleted, or its node was drained or removed"
)


def status_of(pod: Json | None) -> PodStatus:
    if pod is None:
        return ABSENT
    if loss := _loss(pod):
        return PodStatus(PodState.LOST, loss)
    scheduled = _condition(pod, "PodScheduled")
    if scheduled.get("status") != "True":
        return PodStatus(PodState.WAITING, _saying("is waiting for a node", scheduled))
    return _container_status(pod)


def has_started(pod: Json) -> bool:
    """False only if it is certain that no command has ever run in it."""
    if _loss(pod):
        return True
    ending = _last_ending(pod)
    is_running = "running" in _container(pod).get("state", {})
    return is_running or bool(ending and ending.get("reason") not in _START_FAILURES)


def _loss(pod: Json) -> str | None:
    status = pod.get("status", {})
    has_ended = status.get("phase") in ("Failed", "Succeeded")
    if not has_ended and "deletionTimestamp" not in pod["metadata"]:
        return None
    if status.get("reason") == "Evicted":
        return _saying("was evicted", status)
    if (disruption := _condition(pod, "DisruptionTarget")).get("status") == "True":
        return _saying("was evicted", disruption)
    if "deletionTimestamp" in pod["metadata"]:
        return "was deleted"
    return _saying("was ended by its node", status)


def _container_status(pod: Json) -> PodStatus:
    state, ending = _container(pod).get("state", {}), _last_ending(pod)
    if "running" in state:
        history = f"was restarted after it {_ended(pod, ending)}" if ending else "is running"
        return PodStatus(PodState.RUNNING, history)
    waiting = state.get("waiting", {})
    if waiting.get("reason") in _PULL_FAILURES:
        return PodStatus(
            PodState.STUCK, _saying(f"cannot pull its image {_spec(pod)['image']}", waiting)
        )
    if ending:
        is_stuck = waiting.get("reason") == "CrashLoopBackOff" or ending.get("reason") in (
            "OOMKilled",
            *_START_FAILURES,
        )
        return PodStatus(PodState.STUCK if is_stuck else PodState.WAITING, _ended(pod, ending))
    if waiting.get("reason") in _CREATION_FAILURES:
        return PodStatus(PodState.STUCK, _saying("cannot start", waiting))
    return PodStatus(PodState.WAITING, f"is starting on the node {pod['spec'].get('nodeName')}")


def _ended(pod: Json, ending: Json) -> str:
    if ending.get("reason") == "OOMKilled":
        limit = _spec(pod).get("resources", {}).get("limits", {}).get("memory")
        return f"ran out of memory (its limit is {limit})" if limit else "ran out of memory"
    if ending.get("reason") in _START_FAILURES:
        return _saying("cannot start", ending)
    return _saying(f"stopped with exit status {ending.get('exitCode')}", ending)


def _last_ending(pod: Json) -> Json:
    container = _container(pod)
    endings = (container.get(when, {}).get("terminated") for when in ("state", "lastState"))
    return next(filter(None, endings), {})


def _saying(what: str, source: Json) -> str:
    words = " ".join(source.get("message", "").split())
    return f"{what}: {words}" if words else what


def _condition(pod: Json, kind: str) -> Json:
    return _find(pod.get("status", {}).get("conditions"), "type", kind)


def _container(pod: Json) -> Json:
    """By name, since a cluster may add containers of its own."""
    return _find(pod.get("status", {}).get("containerStatuses"), "name", CONTAINER)


def _spec(pod: Json) -> Json:
    return _find(pod["spec"]["containers"], "name", CONTAINER)


def _find(items: list[Json] | None, key: str, value: str) -> Json:
    return next((item for item in items or () if item.get(key) == value), {})
