import re

import pytest
from twisted.internet.defer import Deferred, maybeDeferred

from mjolnir.hub.codes import Codes
from mjolnir.hub.tokens import HubTokens
from mjolnir.store.database import Database
from mjolnir.web.errors import Rejection
from tests.support.memory import result_of


@pytest.fixture
def codes(clock, tokens):
    return Codes(clock, tokens, "read")


def refusal(work):
    with pytest.raises(Rejection) as raised:
        result_of(work)
    return raised.value.status, str(raised.value)


def test_a_code_gives_a_token_in_its_workspace_however_it_is_typed(codes, tokens):
    code = codes.issue("lab", None)
    assert re.fullmatch(r"[A-HJKMNP-TV-Z2-9]{4}-[A-HJKMNP-TV-Z2-9]{4}", code)
    secret, _ = result_of(codes.redeem(f" {code.lower().replace('-', ' ')}\n", "phone"))
    assert tokens.find(secret).workspace == "lab"


def test_used_expired_orphaned_and_wrong_codes_look_the_same(clock, codes, tokens):
    expired = codes.issue("lab", None)
    clock.advance(600)
    expected = refusal(codes.redeem(expired, ""))
    used = codes.issue("lab", None)
    _, issuer = result_of(codes.redeem(used, ""))
    orphaned = codes.issue("lab", issuer)
    result_of(tokens.revoke(issuer.id))
    assert expected[0] == 401
    assert {refusal(codes.redeem(each, "")) for each in (used, orphaned, "?", "")} == {expected}


def test_ten_failures_stop_even_a_good_code_for_the_rest_of_their_minute(clock, codes):
    code = codes.issue("lab", None)
    assert {refusal(codes.redeem("wrong", ""))[0] for _ in range(10)} == {401}
    clock.advance(59)
    assert refusal(codes.redeem(code, ""))[0] == 429
    clock.advance(1)
    assert result_of(codes.redeem(code, ""))


def test_each_workspace_has_at_most_32_codes_outstanding(clock, codes):
    for _ in range(32):
        codes.issue("lab", None)
    with pytest.raises(Rejection, match="32 codes"):
        codes.issue("lab", None)
    assert codes.issue("other", None)
    clock.advance(600)
    assert codes.issue("lab", None)


def test_two_who_redeem_one_code_at_once_get_one_token(clock, database, tmp_path):
    disk = Deferred()
    slow = Database(
        str(tmp_path / "hub.sqlite3"),
        lambda function, *arguments: disk.addCallback(lambda _: function(*arguments)),
        maybeDeferred,
    )
    tokens = HubTokens(clock, slow)
    codes = Codes(clock, tokens, "read")
    code = codes.issue("lab", None)
    first = Deferred.fromCoroutine(codes.redeem(code, "first"))
    assert refusal(codes.redeem(code, "second"))[0] == 401
    disk.callback(None)
    assert list(tokens.all) == [result_of(first)[1]]
    slow.close()
