"""`--attach`, and attachments through the Python client."""

import pytest

from mjolnir.client.blocking import BlockingClient
from tests.support.sessions import RemoteSession

READ = 'run: cat "$MJ_ATTACHMENTS"/*/notes.txt > seen'


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.txt").write_text("marmalade")
    return str(tmp_path / "notes.txt")


@pytest.mark.slow
def test_each_command_that_sends_a_prompt_takes_files(shared, project, notes):
    def mj(*arguments):
        done = shared.mj(*arguments, "--attach", notes, cwd=project)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    session = RemoteSession(shared, mj("new", "--profile", "scripted", READ))
    for command in ("prompt", "message", "run"):
        session.wait()
        mj(command, "-s", session.id, "say: more")
    fork = RemoteSession(shared, mj("fork", "-s", session.id, "say: last"))
    fork.wait()
    assert (fork.directory / "seen").read_text() == "marmalade"
    assert shared.mj("transcript", "-s", fork.id).stdout.count("Attached: notes.txt") == 5


@pytest.mark.parametrize(
    ("path", "words"), [("/dev/zero", "over 10 MiB"), ("/", "Is a directory"), ("nil", "No such")]
)
def test_a_file_that_cannot_go_is_named(shared, project, path, words):
    done = shared.mj("run", "look", "--attach", path, cwd=project)
    assert (done.returncode, f"cannot attach {path}" in done.stderr, words in done.stderr) == (
        1,
        True,
        True,
    )


def test_the_client_sends_and_fetches_them(shared, session, notes):
    client = BlockingClient(shared.locations.socket)
    client.wait(session.id, client.prompt(session.id, READ, attachments=[notes]))
    [listed] = client.transcript(session.id, roles=["user"]).items[0].attachments
    assert (listed.media_type, client.attachment(session.id, listed.id)) == (
        "text/plain",
        b"marmalade",
    )
    assert (client.find_files(session.id, "see"), client.commands(session.id)) == (["seen"], [])
