"""Giving a session's agent what the person has set up and approved for it in the project."""

from attrs import frozen

from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import NotFound
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.store.approvals import add_approvals, approvals_of, drop_approval
from mjolnir.store.database import Database
from mjolnir.targets.site import TargetSite


@frozen
class PersonalSetup:
    """Settings may hold secrets. Like a login they pass from job to job, and enter no sandbox."""

    _database: Database
    _jobs: Jobs

    async def give(self, session: Session, profile: Profile) -> Json:
        """Put the files in its checkout, and return what its launch gains."""
        record, environment = session.record, session.environment
        checkout = environment.checkout
        assert checkout is not None
        if not HARNESSES[profile.kind].project_settings:
            return {}
        is_clone, is_remote = checkout["managed"], record.project.machine_id is not None
        primary: Json = next((each for each in checkout["repositories"] if each["primary"]), {})
        request = {
            "harness": profile.kind,
            "home": None if is_remote else profile.home,
            "source": primary["source"] if is_clone else None,
            "subdirectory": checkout["subdirectory"],
            "clone": primary.get("path", checkout["root"]),
            "is_home_staged": not self._jobs.is_here(environment),
            "approvals": await self.approvals(session),
            "read_only": record.helper is not None and record.helper.read_only,
            "with_secrets": TargetSite.from_json(environment.site).target.kind != "sandbox",
        }
        found = await self._jobs.run(environment if is_remote else None, "read_setup", request)
        if is_clone:
            files = {"files": found["files"], "settings": found["settings"]}
            request = {"checkout": checkout, "harness": profile.kind, **files}
            await self._jobs.run(environment, "give_setup", request)
        return {"option_files": found["option_files"], "notices": found["notices"]}

    async def note_answer(self, session: Session, request: Json, answer: Json) -> None:
        """Keep a "don't ask again" that would go with the checkout, or with a staged home."""
        harness, environment = HARNESSES[session.record.harness_kind], session.environment
        if harness.keeps_approvals_in_home:
            is_kept = self._jobs.is_here(environment)
        else:
            is_kept = session.record.project.in_place is not None
        if is_kept or "tool_permission" not in request:
            return
        [field] = request["fields"]
        value = answer.get("content", {}).get(field["id"])
        for option in field["options"]:
            if option["value"] == value and option["kind"] == "allow_always":
                words = request["message"], request.get("description", ""), option["title"]
                rules = harness.lasting_rules(*words)
                await self._database.write(add_approvals, session.record, rules)

    async def approvals(self, session: Session) -> list[str]:
        return await self._database.read(approvals_of, session.record)

    async def revoke(self, session: Session, rule: str) -> None:
        if not await self._database.write(drop_approval, session.record, rule):
            raise NotFound(f"this session's project has no approval {rule[:200]!r}")
