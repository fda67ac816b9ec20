"""Building each feature's services and routes. `daemon.service` puts these parts together."""
