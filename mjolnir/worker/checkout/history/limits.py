"""How much one snapshot may take in."""

from mjolnir.protocol.frames import WireError

# Never less: a checkpoint's history counts on each file up to this size being read back into it.
LARGEST_FILE_BYTES = 20 * 2**20
MOST_NEW_BYTES = 128 * 2**20
MOST_NEW_FILES = 10_000


def require_few_changes(files: int, size: int) -> None:
    if size > MOST_NEW_BYTES or files > MOST_NEW_FILES:
        raise WireError(
            "refused",
            f"more than {MOST_NEW_FILES:,} files or {MOST_NEW_BYTES >> 20} MiB have changed "
            "at once; `.gitignore` may lack a directory that a tool makes",
        )
