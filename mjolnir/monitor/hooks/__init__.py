"""What agents tell the monitor as it happens."""
