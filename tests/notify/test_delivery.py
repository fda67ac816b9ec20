import pytest
from twisted.internet.defer import Deferred, maybeDeferred
from twisted.internet.task import Clock

from mjolnir.model.errors import Failed, Unavailable
from mjolnir.notify.courier import PAUSES, Courier, Parcel
from mjolnir.notify.outbound import Outbound
from mjolnir.web.outgoing import Outgoing
from tests.support.hub import self_signed
from tests.support.memory import result_of
from tests.support.push_service import PushService
from tests.support.real_reactor import on_a_reactor


def delivering(*outcomes):
    clock, left = Clock(), list(outcomes)

    async def post(parcel):
        if isinstance(outcome := left.pop(0), Exception):
            raise outcome
        return outcome

    delivery = Deferred.fromCoroutine(Courier(clock, post).deliver(Parcel("", {}, b""), PAUSES))
    clock.pump(PAUSES)
    return result_of(delivery)


def test_a_server_that_is_away_or_busy_is_tried_again_but_not_for_ever():
    assert delivering(Unavailable("away"), 503, 429, 201) == 201
    assert delivering(500, 500, 500, 502, 201) == 502
    assert delivering(400, 201) == 400


def test_what_may_have_arrived_is_not_sent_again():
    with pytest.raises(Failed):
        delivering(Failed("no answer"), 201)


@on_a_reactor
async def test_a_failure_is_explained_without_the_url(reactor, tmp_path):
    post = Outbound(Outgoing(reactor, {}), maybeDeferred)
    with PushService(self_signed(tmp_path)) as service:
        with pytest.raises(Failed, match="certificate verify failed") as untrusted:
            await post(Parcel(f"{service.url}/secret", {}, b"x"))
        with pytest.raises(Failed) as unusable:
            await post(Parcel(f"{service.url}/secret", {"Authorization": "\ud800secret"}, b"x"))
    with pytest.raises(Unavailable, match="refused") as away:
        await post(Parcel(f"{service.url}/secret", {}, b"x"))
    assert not any("secret" in str(each.value) for each in (untrusted, unusable, away))
