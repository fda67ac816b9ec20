"""HTTP plumbing that every listener shares: guards, limits, typed Klein handlers and streams."""
