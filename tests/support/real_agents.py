"""Running the real agents offline, against the scripted model server.

Install them while there is a network, then run the tests where there is none:

    export MJ_CACHE_DIR=/some/cache
    python -m tests.support.real_agents install claude codex opencode gemini
    unshare -rn sh -c 'ip link set lo up && pytest -m agents'
"""

import argparse
import copy
import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import tomlkit

from mjolnir.harnesses import HARNESSES, installation
from mjolnir.harnesses.base import NpmPackage
from mjolnir.protocol.frames import WireError
from tests.support import model_server

KINDS = ("claude", "codex", "opencode", "gemini")
# Mjolnir finds these on PATH. Each is from its own maker, and needs Node.js 22.19.
OTHER_PACKAGES = {
    "kimi": "@moonshot-ai/kimi-code",
    "grok": "@xai-official/grok",
    "copilot": "@github/copilot",
    "pi": "@earendil-works/pi-coding-agent",
}


@dataclass(frozen=True)
class RealAgent:
    kind: str
    executable: str
    home: str
    environment: dict  # For the profile. HOME must be the `user_home` given to `prepare`.

    def profile_toml(self, profile_id=None):
        """For a daemon whose MJ_CACHE_DIR is `cache_dir()`."""
        profile = {"kind": self.kind, "home": self.home, "environment": self.environment}
        return tomlkit.dumps({"profiles": {profile_id or self.kind: profile}})


def cache_dir():
    if not os.environ.get("MJ_CACHE_DIR"):
        raise RuntimeError("set MJ_CACHE_DIR to the directory that holds the agents")
    return os.path.abspath(os.environ["MJ_CACHE_DIR"])


def packaged(kind, newest=False):
    """Its harness, with a package to install. `newest` takes the last version that was tested."""
    harness = copy.copy(HARNESSES[kind])
    if newest or harness.package is None:
        name = OTHER_PACKAGES.get(kind) or harness.package.name
        harness.package = NpmPackage(name, harness.tested_versions[-1], 22)
    return harness


def installed(kind, newest=False):
    """The agent's executable, or None."""
    return installation.locate(packaged(kind, newest), cache_dir(), {})


def require_no_network():
    states = psutil.net_if_stats()
    up = [name for _, name in socket.if_nameindex() if name != "lo" and "up" in states[name].flags]
    if up:
        raise RuntimeError(f"real agents run only on loopback, but {', '.join(up)} is up")


@contextmanager
def serve_models(log=None):
    """Yields the URL of a scripted model server, which appends its requests to `log`."""
    argv = [sys.executable, model_server.__file__, *(["--log", str(log)] if log else [])]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, env={}) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def base_environment(user_home):
    """All that a process needs that will start a real agent, built from nothing."""
    temporary = user_home / "tmp"
    temporary.mkdir(parents=True, exist_ok=True)
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(user_home),
        "TMPDIR": str(temporary),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "GIT_CONFIG_NOSYSTEM": "1",
        "MJ_CACHE_DIR": cache_dir(),
    }


def prepare(kind, user_home, url, home=None):
    """Set up an agent below a scratch `user_home`, with a dummy key and `url` as its provider."""
    require_no_network()
    executable = installed(kind)
    if executable is None:
        raise RuntimeError(f"first run: python -m tests.support.real_agents install {kind}")
    home = home or user_home / HARNESSES[kind].default_home
    home.mkdir(parents=True, exist_ok=True)
    environment = _RECIPES[kind](home, url)
    if kind in OTHER_PACKAGES:
        environment["PATH"] = f"{os.path.dirname(executable)}:{os.environ['PATH']}"
    return RealAgent(kind, executable, str(home), {"NO_BROWSER": "1", **environment})


def _claude(home, url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "ENABLE_TOOL_SEARCH": "false",
    }


def _codex(home, url):
    provider = {
        "name": "scripted",
        "base_url": f"{url}/v1",
        "wire_api": "responses",
        "env_key": "OPENAI_API_KEY",
        "request_max_retries": 0,
        "stream_max_retries": 0,
    }
    settings = {
        "model_provider": "scripted",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "features": {"plugins": False, "apps": False},
        "model_providers": {"scripted": provider},
    }
    (home / "config.toml").write_text(tomlkit.dumps(settings))
    return {"OPENAI_API_KEY": "dummy"}


def _opencode(home, url):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"alpha": {"name": "alpha", "limit": {"context": 200000, "output": 8000}}},
    }
    settings = {
        "model": "scripted/alpha",
        "enabled_providers": ["scripted"],
        "share": "disabled",
        "agent": {"title": {"disable": True}},
        "provider": {"scripted": provider},
    }
    (home / "opencode.json").write_text(json.dumps(settings))
    downloads = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE")
    return {f"OPENCODE_DISABLE_{name}": "1" for name in downloads}


def _gemini(home, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        "privacy": {"usageStatisticsEnabled": False},
        # Left to choose a model, it first asks the server a question that has no script.
        "model": {"name": "gemini-2.5-pro"},
    }
    (home / "settings.json").write_text(json.dumps(settings))
    return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}


def _kimi(home, url):
    model = {
        "NAME": "alpha",
        "API_KEY": "dummy",
        "BASE_URL": f"{url}/v1",
        "PROVIDER_TYPE": "openai",
    }
    return {f"KIMI_MODEL_{name}": value for name, value in model.items()}


def _grok(home, url):
    model = {"model": "alpha", "base_url": f"{url}/v1", "api_key": "dummy"}
    settings = {"models": {"default": "scripted"}, "model": {"scripted": model}}
    (home / "config.toml").write_text(tomlkit.dumps(settings))
    return {"XAI_API_KEY": "dummy"}


def _copilot(home, url):
    return {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": "alpha",
        "COPILOT_OFFLINE": "true",
    }


def _pi(home, url):
    provider = {
        "baseUrl": f"{url}/v1",
        "api": "openai-completions",
        "apiKey": "dummy",
        "models": [{"id": "alpha"}],
    }
    (home / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
    return {"PI_OFFLINE": "1"}


_RECIPES = {
    "claude": _claude,
    "codex": _codex,
    "opencode": _opencode,
    "gemini": _gemini,
    "kimi": _kimi,
    "grok": _grok,
    "copilot": _copilot,
    "pi": _pi,
}


def main():
    parser = argparse.ArgumentParser(description="Install real agents into MJ_CACHE_DIR.")
    parser.add_argument("action", choices=["install"])
    parser.add_argument("kinds", nargs="+", choices=[*_RECIPES, "newest"], metavar="KIND")
    kinds = parser.parse_args().kinds
    try:
        for kind in kinds:
            newest = [packaged(each, newest=True) for each in ("claude", "codex")]
            for harness in newest if kind == "newest" else [packaged(kind)]:
                print(installation.ensure(harness, cache_dir(), os.environ, print))
    except (RuntimeError, WireError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
