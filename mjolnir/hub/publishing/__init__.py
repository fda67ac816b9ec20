"""A daemon's end of its link to a hub."""
