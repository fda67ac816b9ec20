"""The twistd plugin: options, listeners and the service tree that wires the rest together."""
