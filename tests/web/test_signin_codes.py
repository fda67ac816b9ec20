import pytest
from twisted.internet.task import Clock

from mjolnir.model.errors import Invalid
from mjolnir.web.errors import Rejection, headers_of, status_of
from mjolnir.web.signin.browsers import LIFETIME_SECONDS, Browsers
from mjolnir.web.signin.codes import MOST_TICKETS, TICKET_SECONDS, Code, Tickets
from mjolnir.web.signin.keys import SigningKey
from tests.support.memory import result_of


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def code(clock):
    return Code(clock)


def refusal(code, typed):
    with pytest.raises(Rejection) as caught:
        code.check(typed)
    return caught.value


def mistype(code, times):
    wrong = f"{(int(code.digits) + 1) % 10**6:06}"
    assert [status_of(refusal(code, wrong)) for _ in range(times)] == [401] * times


def test_five_wrong_codes_lock_out_the_right_one_for_ever_longer(clock, code, logged):
    locks = []
    for _ in range(9):
        mistype(code, 5)
        locked = refusal(code, code.digits)
        assert status_of(locked) == 429
        locks.append(int(headers_of(locked)["Retry-After"]))
        clock.advance(locks[-1])
    assert locks == [30, 60, 120, 240, 480, 960, 1920, 3600, 3600]
    code.check(code.digits)
    mistype(code, 5)
    assert code.locked_seconds == 30
    assert [event["seconds"] for event in logged] == [*locks, 30]
    logged.clear()


def test_what_is_not_a_code_costs_no_try(code):
    for typed in ["", "12345", "1234567", "abcdef", "12345\ud800"]:
        with pytest.raises(Invalid):
            code.check(typed)
    mistype(code, 4)
    code.check(f" {code.digits[:3]}-{code.digits[3:]}\n")


def test_a_ticket_lapses_and_only_so_many_are_kept(clock):
    tickets = Tickets(clock)
    oldest, kept, late, *_ = [tickets.issue() for _ in range(MOST_TICKETS + 1)]
    clock.advance(TICKET_SECONDS - 1)
    assert (tickets.redeem(oldest), tickets.redeem(kept)) == (False, True)
    clock.advance(1)
    assert not tickets.redeem(late)


def test_a_sign_in_lasts_thirty_days_from_its_last_use_and_only_under_its_key(clock, memory):
    def restarted(secret="key"):
        browsers = Browsers(clock, memory.database)
        browsers.open(SigningKey(secret))
        return browsers

    browsers = restarted()
    used, _ = (result_of(browsers.add("a browser", "::1")) for _ in range(2))
    clock.advance(LIFETIME_SECONDS - 1)
    assert browsers.extend(used, "::1")
    clock.advance(1)
    for each in (browsers, restarted()):
        assert [browser.id for browser in each.all()] == [used.id]
    assert restarted("another key").all() == []
