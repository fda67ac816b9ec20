"""Seeing a destroy through: its acceptance is not its completion."""

import json
import time

from mjolnir.cli.app import App
from mjolnir.client.api import route
from mjolnir.client.errors import ClientError, Refused

_POLL_SECONDS = 0.05


def await_removal(app: App, session: str) -> None:
    while True:
        try:
            found = json.loads(app.reconnecting.call("GET", route("sessions", session)))
        except Refused as refusal:
            if refusal.status == 404:
                return
            raise
        if found["lifecycle"] != "suspending":
            raise ClientError(f"the session was not destroyed: {found.get('error')}")
        time.sleep(_POLL_SECONDS)
