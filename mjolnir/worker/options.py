"""An agent's settings, from ACP's shapes to those of the `options` record."""

from __future__ import annotations

from mjolnir.worker.untrusted import as_object, as_objects, as_text, present
from mjolnir.worker.wire import Json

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
