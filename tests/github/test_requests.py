"""Tokens, limits and listings, against the stand-in's rules and on a clock of our own."""

import pytest
from twisted.internet.task import Clock

from mjolnir.config.features import GitHub as Settings
from mjolnir.config.features import GitHubApp, GitHubWatch
from mjolnir.forges.api import Api, ApiResponse, ApiToken, Denied
from mjolnir.github.app import AppTokens
from mjolnir.github.listings import LISTINGS, ListingReader
from mjolnir.github.repositories import GitHubRepository
from mjolnir.model.errors import Conflict, Failed, Unavailable
from tests.support.github import APP_ID, PERSONAL_TOKEN, GitHub, write_key
from tests.support.memory import result_of

WEB = GitHubRepository("acme", "web")
PERSONAL = ApiToken(PERSONAL_TOKEN, "you")
ISSUES = LISTINGS[0]


class World:
    def __init__(self, directory):
        self.clock = Clock()
        self.clock.advance(1_800_000_000)
        self.github = GitHub(self.clock.seconds)
        self.api = Api(self.clock, self._send)
        self.app = AppTokens(self.clock, self._at_once, self.api)
        self.key = write_key(directory / "app.pem")

    def token(self, owner, *repositories, permissions=None):
        app = GitHubApp(app_id=APP_ID, private_key_path=str(self.key))
        settings = Settings(app=app, watch=GitHubWatch(api_base=self.github.api))
        return result_of(self.app.token(settings, owner, repositories, permissions)).secret

    def ask(self):
        return result_of(self.api.ask(self.github.api, "/repos/acme/web/issues", PERSONAL))

    def read(self, cursor):
        return result_of(
            ListingReader(self.api, self.github.api, PERSONAL, WEB).read(ISSUES, cursor, 0)
        )

    async def _send(self, method, url, headers, body):
        lowered = {name.lower(): value for name, value in headers.items()}
        return ApiResponse(*self.github.answer(method, url, lowered, body))

    async def _at_once(self, function, *arguments):
        return function(*arguments)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def test_a_token_is_kept_until_it_has_under_ten_minutes_left(world):
    first = world.token("acme")
    world.clock.advance(3000)
    assert world.token("acme") == first
    world.clock.advance(1)
    assert world.token("acme") != first


def test_a_token_has_only_what_was_asked_for(world):
    grants = world.github.tokens
    assert grants[world.token("solo")].keys() == {"owner", "expires"}
    limited = grants[world.token("acme", WEB, permissions={"issues": "read"})]
    assert (limited["repositories"], limited["permissions"]) == (["web"], {"issues": "read"})
    assert grants[world.token("acme", permissions={})]["permissions"] == {"metadata": "read"}


def test_each_reason_for_having_no_token_is_named(world):
    with pytest.raises(Conflict, match="not installed on nobody"):
        world.token("nobody")
    write_key(world.key, "another")
    with pytest.raises(Denied, match="401"):
        world.token("acme")
    world.key.write_text("secret words")
    with pytest.raises(Conflict, match="not an RSA private key") as refusal:
        world.token("acme")
    assert "secret words" not in str(refusal.value)


@pytest.mark.parametrize(
    ("answer", "seconds"),
    [
        ((403, "Slow down", {"retry-after": "90"}), 90),
        ((403, "Spent", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1800000500"}), 500),
        ((403, "A secondary rate limit"), 60),
        ((429, "Too many"), 60),
    ],
)
def test_nothing_is_sent_while_a_rate_limit_lasts(world, answer, seconds):
    world.github.next_answers.append(answer)
    for step in seconds - 1, 1:
        with pytest.raises(Unavailable, match="rate limit"):
            world.ask()
        world.clock.advance(step)
    assert len(world.github.requests) == 1
    assert world.ask().status == 200


def test_a_token_follows_no_redirect_to_another_host_and_is_in_no_error(world):
    world.github.next_answers.append((307, "Moved", {"location": "https://other.test/api/v3/x"}))
    with pytest.raises(Failed, match="pointed away"):
        world.ask()
    assert len(world.github.requests) == 1
    world.github.next_answers.append((401, f"{PERSONAL_TOKEN} is wrong"))
    with pytest.raises(Denied, match=r"\[redacted\] is wrong"):
        world.ask()


def test_a_backlog_of_several_pages_comes_once_and_in_order(world):
    world.github.open("Before the baseline")
    news, cursor = world.read(None)
    assert news == []
    numbers = [world.github.open(f"Issue {each}") for each in range(130)]
    polls = []
    for _ in range(4):
        news, cursor = world.read(cursor)
        polls.append([each.number for each in news])
    assert polls == [numbers[:50], numbers[50:100], numbers[100:], []]
    assert world.github.requests[-1][1] == 304


def test_a_reviews_comments_come_once_though_a_later_one_was_read_before_them(world):
    github, cursor = world.github, None

    def poll():
        nonlocal cursor
        reader = ListingReader(world.api, github.api, PERSONAL, WEB)
        news, cursor = result_of(reader.read(LISTINGS[2], cursor, 0))
        return [each.text.rpartition("\n")[2] for each in news]

    github.comment(1, "before the baseline", "a.py")
    assert poll() == []
    drafts = github.draft(), github.draft()
    github.comment(1, "single", "a.py")
    assert poll() == ["single"]
    for number, draft in enumerate(drafts):
        github.comment(1, f"draft {number}", "a.py", id=draft)
    assert poll() == ["draft 0", "draft 1"]
    github.comment(1, "last", "a.py")
    assert (poll(), poll()) == (["last"], [])
