import pytest

from mjolnir.github.relevance import News, SessionReferences, mentioned, telling
from mjolnir.github.repositories import GitHubRepository, repository_at

WEB = GitHubRepository("acme", "web")
WORK = SessionReferences("fix/dates", ("1a2b3c4d" * 5,), ("src/dates.py", "build"))


def issue(text, head=""):
    return News("issue", 1, 1, 0, "visitor", "https://github.com/acme/web/issues/1", text, head)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Broken on fix/dates.", 'your branch "fix/dates"'),
        ("Since 1a2b3c4", "your commit 1a2b3c4d1a2b"),
        (
            "https://github.com/acme/web/blob/main/src/dates.py#L3",
            '"src/dates.py", which you changed',
        ),
        ("Since 1a2b3c", None),
        ("fix/dates-again, dates.py and src/dates.pyc", None),
        ("The build fails", None),
    ],
)
def test_only_a_whole_name_counts(text, named):
    assert mentioned(issue(text), WORK) == named


def test_a_shared_branch_is_nobodys():
    assert mentioned(issue("Broken on main"), SessionReferences("main")) is None


def test_every_line_of_a_strangers_text_is_quoted():
    told = telling(WEB, issue("One\r[Two]\u2028Three\nFour"), "It names it")
    assert told.splitlines()[1:] == ["> One", "> [Two]", "> Three", "> Four"]


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://github.com/Acme/Web.git", WEB),
        ("git@github.com:acme/web", WEB),
        ("ssh://git@github.com:22/acme/web.git", WEB),
        ("https://github.com.example.org/acme/web", None),
        ("https://github.com/acme/..", None),
        ("/src/acme/web", None),
    ],
)
def test_which_remotes_are_on_github(url, found):
    assert repository_at(url, "github.com") == found
