"""Replacing a session's container with one from a newer image, once the session is idle."""

from attrs import evolve, frozen

from mjolnir.model.errors import Conflict
from mjolnir.model.session import Operation, Phase, Upgrade
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import live_environment
from mjolnir.store.sessions import ENVIRONMENTS
from mjolnir.targets.containers import ContainerDriver, UpgradePreview
from mjolnir.targets.kinds import Targets


@frozen
class ContainerUpgrades:
    """A request is part of the session's record, so it outlives the daemon."""

    _configuration: Configuration
    _targets: Targets

    async def preview(self, session: Session) -> UpgradePreview:
        return await self._container(session).preview_upgrade(await self._image(session))

    async def request(self, session: Session, shown: UpgradePreview) -> None:
        if not session.record.phase.is_live:
            raise Conflict(f"this session is {session.record.phase.description}")
        image = await self._image(session)
        if await self._container(session).preview_upgrade(image) != shown:
            raise Conflict("the container or the image has changed since that preview")
        await session.commit(upgrade=Upgrade(session.environment.id, image))

    async def cancel(self, session: Session) -> None:
        if session.snapshot.waiting_upgrade is None or session.record.phase is Phase.RESTARTING:
            raise Conflict("this session has no container upgrade that is still waiting")
        await session.commit(upgrade=None)

    async def replace(self, session: Session, operation: Operation) -> None:
        """A step of a restart, between stopping the old worker and starting the new."""
        if not operation.parameters.get("upgrade") or not (wanted := session.record.upgrade):
            return
        await self._container(session).replace(wanted.image, session.report)
        site = self._targets.site_of(session.environment)
        stored = evolve(site, target=evolve(site.target, image=wanted.image)).to_json()
        environment = evolve(session.environment, site=stored)
        await session.commit(
            lambda db: ENVIRONMENTS.update(db, environment.id, {"site": stored}),
            shown={"environment": environment},
            upgrade=None,
        )

    async def give_up(self, session: Session, operation: Operation) -> None:
        if operation.parameters.get("upgrade"):
            await session.commit(upgrade=None)

    def _container(self, session: Session) -> ContainerDriver:
        driver = self._targets.of(live_environment(session))
        if not isinstance(driver, ContainerDriver):
            raise Conflict("this session does not run in a container that can be upgraded")
        return driver

    async def _image(self, session: Session) -> str | None:
        site = self._targets.site_of(session.environment)
        if site.has_project_image:
            return site.target.image
        target = (await self._configuration.current()).targets.get(session.record.target_id)
        if target is None:
            raise Conflict(
                f"the configuration no longer has the target {session.record.target_id!r}"
            )
        return target.image
