"""Environments in containers: Podman, Docker and Apple's `container`."""

from mjolnir.targets.containers.place import ContainerPlace, UpgradePreview

__all__ = ["ContainerPlace", "UpgradePreview"]
