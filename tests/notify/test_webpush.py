import jwt
from attrs import evolve

from mjolnir.notify.notices import TEST
from mjolnir.notify.webpush import Vapid
from mjolnir.store.notifications import Subscription

CONTACT = "mailto:operator@example.com"
PHONE = Subscription(
    "id", "", None, "https://web.push.apple.com/a", Vapid("phone").public_key, "A" * 22, 0
)


def test_a_signature_is_used_for_hours_and_never_near_its_end():
    vapid, signatures = Vapid("secret"), set()
    for now in range(0, 24 * 3600, 1800):
        header = vapid.post_request(PHONE, TEST, CONTACT, now, True).headers["Authorization"]
        token = header.removeprefix("vapid t=").partition(",")[0]
        claims = jwt.decode(token, options={"verify_signature": False})
        assert 3600 < claims["exp"] - now < 24 * 3600
        signatures.add(token)
    assert len(signatures) == 4


def test_each_push_service_has_its_own_signature_and_apple_gets_no_topic():
    vapid, other = Vapid("secret"), evolve(PHONE, endpoint="https://push.example.com/a")
    apple, usual = (vapid.post_request(to, TEST, CONTACT, 0, True).headers for to in (PHONE, other))
    assert apple["Authorization"] != usual["Authorization"]
    assert "Topic" not in apple
    assert len(usual["Topic"]) == 32
