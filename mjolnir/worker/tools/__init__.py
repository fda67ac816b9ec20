"""What a session has beside its agent: the daemon's tools, scripts and Git settings."""
