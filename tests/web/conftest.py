import pytest
from twisted.logger import LogLevel, globalLogPublisher


@pytest.fixture(autouse=True)
def logged():
    """What was logged. A test that expects something there takes it out."""
    events = []

    def observe(event):
        if event["log_level"] > LogLevel.info:
            events.append(event)

    globalLogPublisher.addObserver(observe)
    yield events
    globalLogPublisher.removeObserver(observe)
    assert events == []
