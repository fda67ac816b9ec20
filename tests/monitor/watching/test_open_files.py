import pytest
from watchdog.events import FileModifiedEvent

from mjolnir.monitor.watching.directory_watch import DirectoryWatch


class AsOnMacOS(DirectoryWatch):
    """It hears of no write to a file that stays open."""

    def on_any_event(self, event):
        if not isinstance(event, FileModifiedEvent):
            super().on_any_event(event)


@pytest.mark.parametrize(
    ("is_deep", "followed", "written"), [(True, "a.jsonl", "a.jsonl"), (False, "a.db", "a.db-wal")]
)
def test_a_write_to_a_file_that_stays_open_is_noticed_once(tmp_path, is_deep, followed, written):
    watch = AsOnMacOS(str(tmp_path), lambda: None, is_deep, polls=True)

    def changes():
        watch.check(walk_if_unwatched=False)
        return watch.take()

    with open(tmp_path / written, "wb", buffering=0) as file:
        try:
            assert changes() == {str(tmp_path)}
            watch.follow(str(tmp_path / followed))
            assert changes() == set()
            file.write(b"more")
            watch.follow(str(tmp_path / followed))
            assert [changes(), changes()] == [{file.name}, set()]
        finally:
            watch.close()
