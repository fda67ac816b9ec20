"""Suspending or destroying an editor's sessions when it exits."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from mjolnir.cli.app import App
from mjolnir.cli.display.output import warn
from mjolnir.cli.sessions.lifecycle import await_removal, await_settled, await_success
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Refused
from mjolnir.client.shapes import SuspendRequest


def apply_exit_policy(app: App, policy: str, created: Sequence[str], loaded: Sequence[str]) -> bool:
    """Whether the policy worked for all. A session that was only loaded is never destroyed."""
    sessions = set(created) if policy == "destroy" else {*created, *loaded}
    # All at once: the daemon finishes what it has accepted, even if the editor then kills us.
    with ThreadPoolExecutor(max(len(sessions), 1)) as pool:
        return all(list(pool.map(lambda session: _carry_out(app, policy, session), sessions)))


def _carry_out(app: App, policy: str, session: str) -> bool:
    path = route("sessions", session, policy)
    try:
        if policy == "destroy":
            app.reconnecting.call("POST", path, {})
            await_removal(app, session)
        elif await_settled(app, session).lifecycle == "live":
            # The checkpoint holds that work, and nobody is here to ask.
            app.reconnecting.call("POST", path, SuspendRequest(acknowledge_unpublished_work=True))
            await_success(app, session, "suspend", "suspended")
    except ClientError as error:
        if not (isinstance(error, Refused) and error.status == 404):
            warn(f"Could not {policy} session {session}: {error}")
            return False
    return True
