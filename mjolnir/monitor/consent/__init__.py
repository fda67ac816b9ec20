"""What the user lets the monitor read and change."""
