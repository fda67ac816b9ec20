"""A pod for each environment, through the user's kubectl."""

from mjolnir.targets.kubernetes.place import PodPlace

__all__ = ["PodPlace"]
