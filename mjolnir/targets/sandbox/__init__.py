"""The `sandbox` target: this machine, behind bubblewrap or Seatbelt."""
