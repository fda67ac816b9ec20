import pytest

from tests.support.sessions import start_session


@pytest.mark.slow
def test_each_session_keeps_a_port_of_its_own(shared, project):
    first, second = start_session(shared, project), start_session(shared, project)
    port = first.answer("run: echo $PORT").strip()
    assert 20000 <= int(port) < 30000
    assert second.answer("run: echo $PORT").strip() not in ("", port)
    assert first.post("/check", command="echo $PORT")["output"].strip() == port
    first.post("/restart")
    first.wait()
    assert first.answer("run: echo $PORT").strip() == port
