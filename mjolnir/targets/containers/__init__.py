"""Environments in containers: Podman, Docker and Apple's `container`."""

from mjolnir.targets.containers.driver import ContainerDriver, UpgradePreview

__all__ = ["ContainerDriver", "UpgradePreview"]
