"""What the daemon and a worker both know.

The daemon starts a worker with a `launch` and sends it `commands`, in `frames`. The worker answers
with journal `records`, which add up to a `state`. Like all that ships to a target, this package
needs only the standard library of Python 3.9.
"""

from typing import Any

Json = dict[str, Any]
