"""Short fingerprints. They are stored, so the recipe cannot change."""

import json

# The same function as hashlib's, without the megabytes of OpenSSL that hashlib loads.
from _blake2 import blake2b


def digest(value: object) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()
