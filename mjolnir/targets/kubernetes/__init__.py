"""A pod for each environment, through the user's kubectl."""

from mjolnir.targets.kubernetes.driver import PodDriver

__all__ = ["PodDriver"]
