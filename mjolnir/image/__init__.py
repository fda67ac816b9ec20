"""The default image for container targets, which each user builds. Its recipe lies here."""

DEFAULT_IMAGE = "localhost/mjolnir/agent:latest"
