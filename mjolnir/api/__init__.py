"""The daemon's HTTP routes. Each takes a parsed request, calls a service and builds a reply."""
