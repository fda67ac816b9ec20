"""Checking a session's choices of sub-agents and oracle against what the profiles offer."""

from attrs import evolve, frozen

from mjolnir.config import Config, Profile
from mjolnir.delegation.policy import oracle_choice, settle_oracle, settle_subagents, task_choice
from mjolnir.model.errors import Invalid
from mjolnir.model.options import ModelSelection, OptionsRequest, SessionOptions
from mjolnir.sessions.extensions import Admission
from mjolnir.sessions.starting.models import Models
from mjolnir.store.database import Database
from mjolnir.store.remembered import remember_oracle, wants_oracle
from mjolnir.web.errors import Rejection


class ChoiceUnavailable(Rejection):
    def __init__(self, message: str) -> None:
        super().__init__(422, message)
        self.code = "subagent_choice_unavailable"


@frozen
class Choices:
    _database: Database
    _models: Models

    async def admit(
        self,
        config: Config,
        profile: Profile,
        options: SessionOptions,
        asked: OptionsRequest,
        is_new: bool,
    ) -> Admission:
        """Only what is asked for now is checked, so a model that has gone never stops a resume."""
        policy = settle_subagents(config, profile.kind, options.subagents, asked.subagents)
        options = evolve(options, subagents=policy)
        if is_new and oracle_choice(config, options):
            options = evolve(options, oracle=await self._database.read(wants_oracle, profile.id))
        options, notice = settle_oracle(config, profile.kind, options, asked)

        wanted: dict[str, ModelSelection | None] = {}
        if asked.subagents and policy.mode == "mjolnir":
            wanted["straightforward"] = task_choice(config, policy, "straightforward")
            wanted["subtle"] = task_choice(config, policy, "subtle")
        if options.oracle and (asked.oracle or asked.oracle_choice):
            wanted["oracle"] = oracle_choice(config, options)
        for name, choice in wanted.items():
            if choice is not None:
                await self.profile_for(config, name, choice)
        if asked.remember_oracle:
            await self._database.write(remember_oracle, profile.id, options.oracle)
        return Admission(options, (notice,) if notice else ())

    async def profile_for(self, config: Config, name: str, choice: ModelSelection) -> Profile:
        try:
            chosen = await self._models.choose_profile(config, choice.model, choice.effort)
        except Invalid as error:
            raise ChoiceUnavailable(f"the {name} model is unavailable: {error}") from None
        return config.profiles[chosen]
