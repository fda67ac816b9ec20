import pytest
from twisted.internet.defer import Deferred, maybeDeferred
from twisted.internet.task import Clock

from mjolnir.model.errors import Failed, Unavailable
from mjolnir.notify.http_post import HttpPoster
from mjolnir.notify.retrying_sender import PAUSES, PostAnswer, PostRequest, RetryingSender
from mjolnir.web.outgoing import Outgoing
from tests.support.hub import self_signed
from tests.support.memory import result_of
from tests.support.push_service import PushService
from tests.support.real_reactor import on_a_reactor


def delivering(*outcomes):
    clock, left = Clock(), list(outcomes)

    async def post(post_request):
        if isinstance(outcome := left.pop(0), Exception):
            raise outcome
        return PostAnswer(outcome)

    delivery = Deferred.fromCoroutine(
        RetryingSender(clock, post).deliver(PostRequest("", {}, b""), PAUSES)
    )
    clock.pump(PAUSES)
    return result_of(delivery)


def test_a_server_that_is_away_or_busy_is_tried_again_but_not_for_ever():
    assert delivering(Unavailable("away"), 503, 429, 201) == 201
    assert delivering(500, 500, 500, 502, 201) == 502
    assert delivering(400, 201) == 400


@pytest.mark.parametrize(
    ("retry_after", "times"),
    [
        ("90", [0, 90, 180, 300]),
        ("0", [0, 5, 35, 155]),
        ("Thu, 01 Jan 1970 00:01:00 GMT", [0, 60, 90, 210]),
        ("soon", [0, 5, 35, 155]),
        ("-1", [0, 5, 35, 155]),
        ("3601", [0]),
        pytest.param("9" * 5000, [0], id="endless"),
    ],
)
def test_a_server_is_not_tried_again_before_it_asks_to_be(retry_after, times):
    clock, sent = Clock(), []

    async def post(post_request):
        sent.append(clock.seconds())
        return PostAnswer(429, retry_after)

    sender = RetryingSender(clock, post)
    delivery = Deferred.fromCoroutine(sender.deliver(PostRequest("", {}, b""), PAUSES))
    clock.pump([1] * 400)
    assert (result_of(delivery), sent) == (429, times)


@on_a_reactor
async def test_retry_after_is_read_from_a_real_answer(reactor):
    post = HttpPoster(Outgoing(reactor, {}), maybeDeferred)
    with PushService() as service:
        service.statuses["/busy"], service.headers["Retry-After"] = 429, "17"
        assert await post(PostRequest(f"{service.url}/busy", {}, b"x")) == PostAnswer(429, "17")


def test_what_may_have_arrived_is_not_sent_again():
    with pytest.raises(Failed):
        delivering(Failed("no answer"), 201)


@on_a_reactor
async def test_a_failure_is_explained_without_the_url(reactor, tmp_path):
    post = HttpPoster(Outgoing(reactor, {}), maybeDeferred)
    with PushService(self_signed(tmp_path)) as service:
        with pytest.raises(Failed, match="certificate verify failed") as untrusted:
            await post(PostRequest(f"{service.url}/secret", {}, b"x"))
        with pytest.raises(Failed) as unusable:
            await post(
                PostRequest(f"{service.url}/secret", {"Authorization": "\ud800secret"}, b"x")
            )
    with pytest.raises(Unavailable, match="refused") as away:
        await post(PostRequest(f"{service.url}/secret", {}, b"x"))
    assert not any("secret" in str(each.value) for each in (untrusted, unusable, away))
