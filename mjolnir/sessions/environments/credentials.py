"""The credential with which `mj`, inside a session, speaks for that session alone."""

import hmac
import shlex
import shutil
import sys
from collections.abc import Mapping

from attrs import field, frozen

from mjolnir.locations import SESSION_CREDENTIAL, SESSION_SOCKET, Locations
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.confinement import target_of
from mjolnir.sessions.extensions import Extension, LaunchExtras
from mjolnir.sessions.session import Session
from mjolnir.system.worker_directory import ON_PATH
from mjolnir.targets.site import TargetSite


@frozen
class SessionCredentials(Extension):
    _key: str = field(repr=False)
    _configuration: Configuration
    _locations: Locations
    _environ: Mapping[str, str] = field(repr=False)

    def owner(self, credential: str) -> str | None:
        """The id of the session that was given it."""
        session_id = credential.partition(".")[0]
        is_ours = hmac.compare_digest(credential.encode(), self._of(session_id).encode())
        return session_id if is_ours else None

    async def launch_extras(self, session: Session) -> LaunchExtras:
        if not TargetSite.from_json(session.environment.site).is_here:
            return LaunchExtras()
        variables = {"MJ_INSTANCE": name} if (name := self._locations.instance) else {}
        if target_of(self._configuration.last_good, session.environment).hide_daemon:
            variables[SESSION_CREDENTIAL] = self._of(session.id)
            variables[SESSION_SOCKET] = self._locations.session_socket
        # It may be in a virtualenv that was active, which agents do not inherit.
        is_on_path = shutil.which("mj", path=self._environ.get("PATH", ""))
        script = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -P -m mjolnir "$@"\n'
        scripts = {} if is_on_path else {f"{ON_PATH}/mj": script}
        return LaunchExtras(environment=variables, scripts=scripts)

    def _of(self, session_id: str) -> str:
        proof = hmac.digest(self._key.encode(), session_id.encode(), "sha256")
        return f"{session_id}.{proof.hex()}"
