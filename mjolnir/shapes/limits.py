"""Limits of requests that `mj` also needs. This module imports nothing."""

DEFAULT_WAIT_SECONDS = 600
LONGEST_WAIT_SECONDS = 3600
UPLOAD_BYTES = 16 * 2**20

MOST_ATTACHMENTS = 10
ATTACHMENT_BYTES = 10 * 2**20
ALL_ATTACHMENTS_BYTES = 20 * 2**20
