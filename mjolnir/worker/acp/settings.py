"""One conversation's settings: what the agent offers, and changing them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mjolnir.protocol import Json
from mjolnir.protocol.json_values import as_object, as_objects, as_text, present
from mjolnir.worker.acp.requests import AgentRequests, RequestRefused

# The model decides which efforts and modes there are.
_RANKS = {"model": -2, "effort": -1, "mode": 1}
# For an agent that has no config option of that key: the method, and its parameter.
_OLDER_METHODS = {"model": ("session/set_model", "modelId"), "mode": ("session/set_mode", "modeId")}


class AgentSettings:
    def __init__(
        self, calls: AgentRequests, native_id: str, offer: Json, known: Sequence[Json]
    ) -> None:
        """An agent that answers a load with null offers nothing, and still has what is `known`."""
        self._calls = calls
        self._native_id = native_id
        self.options = published_options(offer)
        self._ids = {key: option["id"] for key, option in config_options(offer).items()}
        # Its values may have been reset unseen, so each is set even if it looks right.
        self._blind = not self.options
        if self._blind:
            self.options = list(known)
            self._ids = {option["key"]: option["key"] for option in known}

    def changed(self, update: Json) -> None:
        """Take the config options that the agent now has."""
        if options := config_options(update):
            replaced = {*self._ids, *options}
            older = [option for option in self.options if option["key"] not in replaced]
            self.options = [*published_options({"configOptions": [*options.values()]}), *older]
            self._ids = {key: option["id"] for key, option in options.items()}

    def now_is(self, key: str, value: str) -> None:
        self.options = with_current(self.options, key, value)

    async def set(self, key: str, value: str) -> None:
        session = {"sessionId": self._native_id}
        if key in self._ids:
            params = {**session, "configId": self._ids[key], "value": value}
            result = await self._calls.call("session/set_config_option", params)
            self.now_is(key, value)
            self.changed(result)
        elif value in self.choices(key):
            method, parameter = _OLDER_METHODS[key]
            await self._calls.call(method, {**session, parameter: value})
            self.now_is(key, value)
        elif choices := self.choices(key):
            # Gemini would take any string, and fail at the next prompt.
            raise RequestRefused(f"The agent offers no {key} {value!r}, only {', '.join(choices)}.")
        else:
            raise RequestRefused(f"The agent has no setting {key!r}.")

    async def restore(self, chosen: Mapping[str, str], modes: Sequence[str] = ()) -> list[str]:
        """Set what the user has chosen, and return a notice for each that no longer applies.

        Unless that sets a mode, the first of `modes` that the agent takes is set.
        """
        notices = []
        for key in sorted(chosen, key=lambda key: _RANKS.get(key, 0)):
            try:
                await self._ensure(key, chosen[key])
            except RequestRefused as refusal:
                notices.append(f"The setting {key} = {chosen[key]} no longer applies. {refusal}")
            else:
                modes = () if key == "mode" else modes
        offered = [mode for mode in modes if mode in self.choices("mode") and not self._blind]
        for mode in offered:
            try:
                await self._ensure("mode", mode)
                break
            except RequestRefused as refusal:
                if mode == offered[-1]:
                    raise
                notices.append(f"The mode {mode} is not used. {refusal}")
        return notices

    def choices(self, key: str) -> list[str]:
        return [choice["value"] for choice in self._option(key).get("choices", ())]

    async def _ensure(self, key: str, value: str) -> None:
        if self._blind or self._option(key).get("current") != value:
            await self.set(key, value)

    def _option(self, key: str) -> Json:
        return next((option for option in self.options if option["key"] == key), {})


# Agents name these as they like, but agree on the category.
_KEYS = {"model": "model", "thought_level": "effort", "mode": "mode"}


def config_options(offer: Json) -> dict[str, Json]:
    """The `configOptions` that are a choice among values, by our key for each."""
    options: dict[str, Json] = {}
    for option in as_objects(offer.get("configOptions")):
        if (name := as_text(option.get("id"))) and as_text(option.get("currentValue")) is not None:
            key = _KEYS.get(as_text(option.get("category")) or "", name)
            options.setdefault(name if key in options else key, option)
    return options


def published_options(offer: Json) -> list[Json]:
    """Every setting in the answer to `session/new`, or in one like it."""
    options = {
        key: _option(key, option.get("name"), option["currentValue"], _ungrouped(option), "value")
        for key, option in config_options(offer).items()
    }
    # Agents without config options, such as Gemini, have these two in an older form.
    for key, label, id_name in (("model", "Model", "modelId"), ("mode", "Mode", "id")):
        older = as_object(offer.get(f"{key}s"))
        if key not in options and (current := as_text(older.get(f"current{label}Id"))):
            choices = as_objects(older.get(f"available{label}s"))
            options[key] = _option(key, label, current, choices, id_name)
    return list(options.values())


def with_current(options: list[Json], key: str, value: str) -> list[Json]:
    return [{**each, "current": value} if each["key"] == key else each for each in options]


def _ungrouped(option: Json) -> list[Json]:
    entries = as_objects(option.get("options"))
    return [choice for entry in entries for choice in as_objects(entry.get("options")) or [entry]]


def _option(key: str, label: object, current: str, choices: list[Json], id_name: str) -> Json:
    return {
        "key": key,
        "label": as_text(label) or key,
        "current": current,
        "choices": [
            present(
                value=value,
                name=as_text(choice.get("name")) or value,
                description=as_text(choice.get("description")),
            )
            for choice in choices
            if (value := as_text(choice.get(id_name))) is not None
        ],
    }
