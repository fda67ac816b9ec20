"""Drive three sessions at once: python examples/three_sessions.py [REPOSITORY]

Each gets its own clone, so the repository is not changed. The `shell` profile runs a prompt as a
command and needs no account. With an agent's profile, the prompts would be plain words.
"""

import sys

from twisted.internet.defer import Deferred, gatherResults
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import react
from twisted.python.failure import Failure

from mjolnir.client.deferred import TreqClient
from mjolnir.client.launcher import local_daemon

TASKS = {
    "files": "git ls-files | wc -l | tee report.txt",
    "commits": "git rev-list --count HEAD | tee report.txt",
    "latest": "git log -1 --format=%s | tee report.txt",
}


async def carry_out(client: TreqClient, workspace_id: str, repository: str, name: str) -> None:
    created = await client.create(
        workspace_id=workspace_id,
        profile_id="shell",
        project_directory=repository,
        title=name,
        # Refuse a directory without Git, which would otherwise be worked on in place.
        more={"create_managed_worktree": True},
    )
    session = created.session_id
    try:
        turn = await client.prompt(session, TASKS[name])
        result = await client.wait(session, turn)
        if result.outcome != "finished":
            raise RuntimeError(f"{result.outcome}: {result.message}")
        patch = await client.diff(session)
        print(f"{name}: {(result.final_message or '').strip()} (a patch of {len(patch)} bytes)")
    finally:
        await client.destroy(session)


async def main(reactor: IReactorTime, socket_path: str, repository: str = ".") -> None:
    client = TreqClient.over_socket(reactor, socket_path)
    workspace = await client.workspace("examples")
    running = [
        Deferred.fromCoroutine(carry_out(client, workspace.id, repository, name)) for name in TASKS
    ]
    # One failure does not stop the others from finishing and cleaning up.
    failures: list[Failure] = []
    await gatherResults([each.addErrback(failures.append) for each in running])
    if failures:
        raise SystemExit("\n".join(each.getErrorMessage() for each in failures))


if __name__ == "__main__":
    react(main, [local_daemon(), *sys.argv[1:]])
