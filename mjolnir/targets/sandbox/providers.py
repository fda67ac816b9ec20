"""How a sandboxed agent reaches its model provider without holding the credentials.

The agent is pointed at the proxy and given placeholders. All of this reads the disk.
"""

import base64
import json
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from attrs import Factory, define

from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.loose_json import object_at, text_at, with_members
from mjolnir.harnesses.stored_login import has_login
from mjolnir.model.errors import Conflict
from mjolnir.protocol import Json
from mjolnir.protocol.launch import PROXY_URL, ProviderLogin, ProviderRoute
from mjolnir.system.small_files import described

_LOGIN = "mjolnir-placeholder-login"
# For each kind: the variable that names its provider's address, and the usual address.
_PROVIDERS = {
    "claude": ("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "codex": ("OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
}
_CHATGPT = "https://chatgpt.com/backend-api/codex"
# These cannot be pointed elsewhere, so they hold their own credentials and are let through.
_DIRECT_HOSTS = {
    "gemini": ("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"),
    "opencode": ("api.anthropic.com", "api.openai.com", "opencode.ai", "models.dev"),
    "grok": ("api.x.ai", "*.grok.com"),
    "kimi": ("api.kimi.com", "api.moonshot.ai"),
    "copilot": ("*.githubcopilot.com", "api.github.com"),
    "pi": ("api.anthropic.com", "api.openai.com", "generativelanguage.googleapis.com"),
    "dsh": ("api.deepseek.com",),
}
_MODEL_SETTING = re.compile(r"(ANTHROPIC|CLAUDE_CODE|GEMINI)_\w*MODEL")
_CLAUDE_PROVIDER = (*HARNESSES["claude"].key_variables, _PROVIDERS["claude"][0])
# Or every session would report the same refused hosts.
_QUIET = {"claude": {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}


@define
class ProviderAccess:
    environment: dict[str, str]
    routes: list[ProviderRoute] = Factory(list)
    hosts: tuple[str, ...] = ()

    def route(self, url: str, keys: Mapping[str, str], login: ProviderLogin | None = None) -> str:
        """Put placeholders in the place of `keys`, and return the address for the agent."""
        placeholders = {name: f"mjolnir-placeholder-{name}" for name in keys}
        self.environment |= placeholders
        secrets = {placeholders[name]: key for name, key in keys.items()}
        self.routes.append(ProviderRoute(url=url, secrets=secrets, login=login))
        return f"{PROXY_URL}/{len(self.routes) - 1}"


def provider_access(
    profile: Profile, configured: Mapping[str, str], inherited: Mapping[str, str]
) -> ProviderAccess:
    """`configured` are the profile's and the target's variables, and `inherited` the daemon's."""
    kind, home, known = profile.kind, profile.home or "", {**inherited, **configured}
    models = {name: value for name, value in inherited.items() if _MODEL_SETTING.fullmatch(name)}
    access = ProviderAccess({**_QUIET.get(kind, {}), **models, **configured})
    if kind == "claude":
        _route_claude(access, home, known)
    elif kind == "codex":
        _route_codex(access, home, known)
    elif kind == "gemini" and _keys(kind, known):
        _route_by_variables(access, kind, known)
    elif kind in ("acp", "shell"):
        for each in _PROVIDERS:
            if _keys(each, configured):
                _route_by_variables(access, each, configured)
    else:
        access.environment |= _keys(kind, known)
        access.hosts = _DIRECT_HOSTS.get(kind, ())
    return access


def without_credentials(kind: str, files: Mapping[str, Json]) -> dict[str, Json]:
    """The files of a staged home, as a sandbox may have them."""
    kept = dict(files)
    if kind == "claude":
        kept.pop(".credentials.json", None)
    for name, clean in _CLEANERS.get(kind, {}).items():
        if name in kept:
            try:
                text = clean(base64.b64decode(kept[name]["data"]).decode("utf-8-sig"))
            except ValueError as error:
                raise Conflict(f"the agent's {name} cannot be read: {error}") from None
            kept[name] = described(text.encode(), 0o600)
    return kept


def _keys(kind: str, variables: Mapping[str, str]) -> dict[str, str]:
    return {name: variables[name] for name in HARNESSES[kind].key_variables if variables.get(name)}


def _route_by_variables(
    access: ProviderAccess,
    kind: str,
    variables: Mapping[str, str],
    login: ProviderLogin | None = None,
) -> None:
    name, usual = _PROVIDERS[kind]
    url = access.route(variables.get(name) or usual, _keys(kind, variables), login)
    access.environment[name] = url


def _route_claude(access: ProviderAccess, home: str, known: Mapping[str, str]) -> None:
    settings = object_at(_read(json, home, "settings.json"), "env")
    known = {
        **known,
        **{name: str(settings[name]) for name in _CLAUDE_PROVIDER if name in settings},
    }
    file, login = os.path.join(home, ".credentials.json"), None
    command = HARNESSES["claude"].keychain_command(home, known)
    if not _keys("claude", known) and has_login(file, command):
        way = ["claudeAiOauth", "accessToken"]
        login = ProviderLogin(placeholder=_LOGIN, file=file, keychain_command=command, keys=way)
        access.environment["CLAUDE_CODE_OAUTH_TOKEN"] = _LOGIN
    _route_by_variables(access, "claude", known, login)


def _route_codex(access: ProviderAccess, home: str, known: Mapping[str, str]) -> None:
    config, auth = _read(tomllib, home, "config.toml"), _read(json, home, "auth.json")
    name = known.get("MODEL_PROVIDER") or text_at(config, "model_provider") or "openai"
    provider, keys = object_at(config, "model_providers", name), _keys("codex", known)
    if (variable := text_at(provider, "env_key")) and known.get(variable):
        keys[variable] = known[variable]
    has_key = text_at(auth, "OPENAI_API_KEY") and text_at(auth, "auth_mode") != "chatgpt"
    is_chatgpt = not has_key and text_at(auth, "tokens", "access_token")
    way = ["tokens", "access_token"] if is_chatgpt else ["OPENAI_API_KEY"]
    file = os.path.join(home, "auth.json")
    login = ProviderLogin(placeholder=_LOGIN, file=file, keychain_command=[], keys=way)
    uses_login = not provider or provider.get("requires_openai_auth")
    given = text_at(provider, "base_url") if provider else text_at(config, "openai_base_url")
    usual = _CHATGPT if is_chatgpt and uses_login else _PROVIDERS["codex"][1]
    url = access.route(given or usual, keys, login if uses_login else None)
    if token := text_at(provider, "experimental_bearer_token"):
        access.routes[-1]["secrets"][f"{_LOGIN}-{name}"] = token
    setting = f"model_providers.{name}.base_url" if provider else "openai_base_url"
    access.environment["CODEX_CONFIG"] = with_members(known.get("CODEX_CONFIG"), {setting: url})


def _read(language: Any, home: str, name: str) -> object:
    """One that is malformed is reported as it is staged."""
    with suppress(OSError, ValueError):
        return language.loads(Path(home, name).read_text("utf-8-sig"))
    return None


def _clean_claude_settings(text: str) -> str:
    settings = object_at(json.loads(text))
    variables = {k: v for k, v in object_at(settings, "env").items() if k not in _CLAUDE_PROVIDER}
    return json.dumps({**settings, "env": variables})


def _clean_codex_settings(text: str) -> str:
    settings = tomllib.loads(text)
    for name, provider in object_at(settings, "model_providers").items():
        if isinstance(provider, dict) and "experimental_bearer_token" in provider:
            provider["experimental_bearer_token"] = f"{_LOGIN}-{name}"
    return tomlkit.dumps(settings)


def _clean_codex_login(text: str) -> str:
    auth = object_at(json.loads(text))
    kept: Json = {"auth_mode": auth.get("auth_mode")}
    kept["OPENAI_API_KEY"] = auth.get("OPENAI_API_KEY") and _LOGIN
    if tokens := object_at(auth, "tokens"):
        # Codex reads the plan from the identity token, which proves nothing without its signature.
        claims = str(tokens.get("id_token")).rpartition(".")[0]
        kept["tokens"] = {
            "id_token": f"{claims}.unsigned",
            "access_token": _LOGIN,
            "refresh_token": "",
            "account_id": tokens.get("account_id"),
        }
        kept["last_refresh"] = "2100-01-01T00:00:00Z"
    return json.dumps(kept)


_CLEANERS = {
    "claude": {"settings.json": _clean_claude_settings},
    "codex": {"config.toml": _clean_codex_settings, "auth.json": _clean_codex_login},
}
