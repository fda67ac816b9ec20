import pytest

from tests.support.daemon import Daemon
from tests.support.repositories import commit
from tests.support.sessions import start_session


@pytest.mark.slow
def test_setup_runs_at_the_top_of_a_repository_that_the_agent_works_deep_in(tmp_path, project):
    commit(project, {"src/deep/code.py": ""})
    settings = f'[projects.p]\ndirectory = "{project}"\nsetup = "cp README.md built"\n'
    with Daemon(tmp_path / "daemon", settings) as daemon:
        session = start_session(daemon, project / "src" / "deep")
        assert session.directory.name == "deep"
        assert (session.directory.parents[1] / "built").read_text() == "hello\n"
