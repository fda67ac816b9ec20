"""Upgrading a session's container, and opening a shell in it."""

from attrs import frozen


@frozen
class UpgradeSelection:
    session_id: str
    source_container_id: str
    current_image: str
    current_image_id: str
    target_image: str
    target_image_id: str | None
    available: bool
    retained_mounts: tuple[str, ...]
    warning: str


@frozen
class UpgradeRequest:
    selection: UpgradeSelection
    acknowledge_writable_layer_loss: bool = False


@frozen
class Terminal:
    command: tuple[str, ...]
