"""What is read from stored files, both by the version that wrote them and by later ones."""

from pathlib import Path

from tests.support.repositories import contents, git, status

# The files name the directory that they were written in, so it is one that any machine might have.
ROOT = Path("/tmp/mjolnir-formats")

_SESSION_FIELDS = ("id", "title", "lifecycle", "profile_id", "target_id", "workspace_id")


def daemon_reading(session):
    shown = session.get()
    agents = session.daemon.monitor("GET", "/api/v1/permissions").json["agents"]
    return {
        "session": {name: shown[name] for name in _SESSION_FIELDS},
        "transcript": session.items(),
        "events": session.events(),
        "usage": session.get("/usage"),
        "consent": {
            f"{agent['name']}/{each['key']}": each["state"]
            for agent in agents
            for each in agent["permissions"]
            if each["state"] != "pending"
        },
    }


def checkout_reading(session):
    directory = session.directory
    return {
        "files": {name: repr(content) for name, content in contents(directory).items()},
        "status": status(directory),
        "history": git(directory, "log", "--all", "--format=%H %s"),
        "stashes": git(directory, "stash", "list"),
    }
