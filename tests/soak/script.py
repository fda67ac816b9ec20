"""What a user does next, and which fault is aimed where in it. Only the seed decides."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

# Cheap things are done more often.
ACTIVITIES = {"turn": 26, "checkpoint": 7, "rewind": 6, "landing": 3, "task": 3, "lifecycle": 1}
FAULTS = {
    "kill_worker": 4,
    "kill_agent": 4,
    "kill_job": 4,
    "cut_link": 3,
    "freeze_link": 3,
    "lose_host": 1,
    "fill_disk": 2,
    "jump_clock": 2,
    "kill_daemon": 2,
    "stop_daemon": 0.5,
}
OF_THE_DAEMON = {"kill_daemon", "stop_daemon"}
OF_LINKS = {"cut_link", "freeze_link", "lose_host"}

# About how often each runs Git. An aim past the last call misses, and is not counted.
_GIT_CALLS = {"checkpoint": 32, "rewind": 28, "landing": 64, "task": 24, "lifecycle": 30}


@dataclass(frozen=True)
class Aim:
    """`place` is `git`, for its call number `call`, or one at which the agent waits."""

    name: str
    activity: str
    fault: str
    place: str
    call: int


def aim(name: str, activities: Sequence[str], faults: Sequence[str], random: Random) -> Aim:
    [activity] = random.choices(activities, [ACTIVITIES[each] for each in activities])
    possible = [each for each in faults if (activity, each) != ("turn", "kill_job")]
    [fault] = random.choices(possible, [FAULTS[each] for each in possible])
    place = random.choice(_places(activity, fault))
    return Aim(name, activity, fault, place, random.randint(1, _GIT_CALLS.get(activity, 1)))


def _places(activity: str, fault: str) -> Sequence[str]:
    """A victim must be there: a rewind stops the agent, and a task begins with no worker."""
    if activity == "turn":
        return ("heard", "worked", "said")
    if fault == "kill_job" or activity not in ("rewind", "task"):
        return ("git",)
    if fault == "kill_agent" or (activity, fault) == ("task", "kill_worker"):
        return ("starting",)
    return ("git", "git", "git", "starting")
