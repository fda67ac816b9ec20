"""Limits of requests that `mj` also needs. This module imports nothing."""

DEFAULT_WAIT_SECONDS = 600
LONGEST_WAIT_SECONDS = 3600
UPLOAD_BYTES = 16 * 2**20
