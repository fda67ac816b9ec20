"""HTTP resources: each parses, calls a service and renders."""
