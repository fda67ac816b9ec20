import pytest

from mjolnir.replies.watched_sessions import asks_for_input


@pytest.mark.parametrize(
    "message",
    [
        "Done. **Shall I push?**",
        "Which one?\n\n1. Tabs\n2. Spaces\n3. Both",
        "Is that right? I can change it. It is one line. It is safe.",
        "Done. Let me know if anything is off.",
        "Please run the migration.",
        "The branch is ready for review.",
        "需要我继续吗？",
    ],
)
def test_asking(message):
    assert asks_for_input(message)


@pytest.mark.parametrize(
    "message",
    [
        "",
        "Why did it fail? Because the path was wrong.",
        "Is that right? " + "It is done. " * 40,
        "Please note the change. It is done. The tests pass.",
        "It now matches `colou?`",
        "Run this:\n```\n" + "select * from t where id = ?\n" * 30 + "```",
    ],
)
def test_not_asking(message):
    assert not asks_for_input(message)
