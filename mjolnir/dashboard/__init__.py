"""The terminal dashboard. It reaches the daemon only through `mjolnir.client`."""
