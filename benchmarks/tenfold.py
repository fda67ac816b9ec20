"""Turn history and the conflict check, at ten times their usual size against their usual size."""

import itertools
from functools import partial

from benchmarks.harness import interleaved, ratio
from tests.support.daemon import wait_until
from tests.support.repositories import make_repository
from tests.support.sessions import start_session


def run(bench):
    yield from _many_turns(bench)
    yield _many_sessions(bench)


def _many_turns(bench):
    numbers = itertools.count()

    def edit(client):
        client.prompt_with_wait(f"run: echo {next(numbers)} > README.md")

    sessions = [bench.session(), bench.session()]
    clients = [bench.kept_alive(each) for each in sessions]
    for client, turns in zip(clients, (2000, 200), strict=True):
        for turn in range(turns):
            edit(client) if turn % 10 == 0 else client.prompt_with_wait("say: hello")
    edits = interleaved(20, *(partial(edit, each) for each in clients))
    yield ratio("an edit after 2,000 turns", *edits, at_most=1.5)
    logs = interleaved(5, *(partial(bench.daemon.mj, "log", "-s", each.id) for each in sessions))
    yield ratio("mj log of them", *logs, at_most=10)
    checkpoints = interleaved(3, *(partial(each.post, "/checkpoint") for each in sessions))
    yield ratio("a checkpoint of them", *checkpoints, at_most=10)


def _many_sessions(bench):
    """Every session has changed a file of its own. One then begins or ends a conflict."""

    def project_of(count):
        project = make_repository(bench.project.with_name(f"project-{count}"))
        for number in range(count):
            session = start_session(bench.daemon, project, prompt=f"run: echo mine > own-{number}")
        return partial(toggle, session, itertools.cycle([True, False]))

    def toggle(session, conflicts):
        is_wanted = next(conflicts)
        session.answer("run: echo other > own-0" if is_wanted else "run: rm own-0")
        wait_until(lambda: bool(session.get().get("conflicts")) == is_wanted)

    seconds = interleaved(6, project_of(100), project_of(10))
    return ratio("a conflict among 100 sessions", *seconds, at_most=2)
