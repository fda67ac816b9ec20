"""Landing sessions through a real daemon."""

from tests.support.repositories import git, write

ENDED = ("landed", "failed", "cancelled")


def commit(project, message, **files):
    write(project, files)
    git(project, "add", *files)
    git(project, "commit", "--quiet", "--message", message)


def queue(sessions, check, **fields):
    body = {"session_ids": [each.id for each in sessions], "check": check, **fields}
    return [
        each["landing_id"]
        for each in sessions[0].daemon.call("POST", "/landings", body)["landings"]
    ]


def until(daemon, ids, states=ENDED):
    """The landings, once each is in one of these states."""
    path, after = "/landings?" + "&".join(f"landing_id={each}" for each in ids), ""
    while True:
        found = daemon.call("GET", path + after, timeout=60)
        if all(each["state"] in states for each in found["landings"]):
            return found["landings"]
        assert not all(each["state"] in ENDED for each in found["landings"]), found
        after = f"&after_revision={found['revision']}"


def land(sessions, check="true", **fields):
    return until(sessions[0].daemon, queue(sessions, check, **fields))
