"""What every part of the dashboard shares: its client, sessions, drafts and outbox."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from mjolnir.cli.app import DEFAULT_WORKSPACE
from mjolnir.cli.files.dashboard_state import SavedState
from mjolnir.client.api import Client
from mjolnir.client.shapes import Options, QuotaReport
from mjolnir.dashboard.async_client import AsyncClient
from mjolnir.dashboard.outbox import Outbox
from mjolnir.dashboard.session_index import SessionIndex
from mjolnir.locations import Locations

# In place of a session's id, for the draft in the form.
NEW_SESSION = "new"


class DashboardData:
    """`url` is that of a daemon on another machine. Each has its own saved state and outbox."""

    def __init__(
        self,
        client: Client,
        locations: Locations,
        environ: Mapping[str, str],
        url: str | None = None,
    ) -> None:
        directory = Path(locations.data_dir, "dashboard", quote(url or "local", safe=""))
        self.locations = locations
        self.environ = environ
        self.is_remote = url is not None
        self.client = AsyncClient(client)
        self.saved = SavedState(directory / "memory.json")
        self.outbox = Outbox(directory / "outbox", self.client)
        self.index = SessionIndex()
        self.options = Options(revision=0, profiles=(), targets=(), bundles=())
        # How full each profile's fullest window was, in percent, when `options` was read.
        self.quotas: dict[str, float] = {}
        self.is_connected = True

    async def read_options(self) -> None:
        accounts = (await self.client.get("/quota", QuotaReport)).accounts
        self.quotas = {
            profile.id: max(used)
            for account in accounts
            if (used := [each.used_percent for each in account.windows if not each.stale])
            for profile in account.profiles
        }
        self.options = await self.client.get("/options", Options)

    def workspace_for(self, tab: str) -> str:
        """Where a session that is started from this tab goes. Empty if there is none yet."""
        workspaces = self.index.workspaces
        usual = (key for key, name in workspaces.items() if name.casefold() == DEFAULT_WORKSPACE)
        return tab if tab in workspaces else next(usual, next(iter(workspaces), ""))

    def draft(self, session_id: str) -> str:
        return str(self.saved.get(f"draft {session_id}", ""))

    def keep_draft(self, session_id: str, text: str) -> None:
        self.saved.put(f"draft {session_id}", text)
