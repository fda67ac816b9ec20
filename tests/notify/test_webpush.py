from base64 import urlsafe_b64decode

import jwt
from attrs import evolve
from cryptography.hazmat.primitives.asymmetric import ec

from mjolnir.notify.notices import TEST
from mjolnir.notify.webpush import Vapid
from mjolnir.store.notifications import Subscription
from tests.support.push_service import decrypt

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


def test_the_decryptor_that_checks_our_pushes_opens_the_example_of_rfc_8291():
    body, number, auth = (
        urlsafe_b64decode(each + "==")
        for each in (
            "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLoc"
            "InmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLV"
            "WGNWQexSgSxsj_Qulcy4a-fN",
            "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94",
            "BTBZMqHH6r4Tts7J_aSIgg",
        )
    )
    key = ec.derive_private_key(int.from_bytes(number), ec.SECP256R1())
    assert decrypt(body, key, auth) == b"When I grow up, I want to be a watermelon"
