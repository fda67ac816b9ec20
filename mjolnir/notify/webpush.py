"""A Web Push message: encrypted for one browser (RFC 8291), and signed as ours (RFC 8292)."""

import hashlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import lru_cache
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from mjolnir.model.errors import Invalid
from mjolnir.notify.notices import Notice
from mjolnir.notify.retrying_sender import PostRequest
from mjolnir.store.notifications import Subscription
from mjolnir.web.rendering import render

_CURVE = ec.SECP256R1()
_KEEP_SECONDS = 24 * 3600
_SIGNATURE_SECONDS = 12 * 3600
# Apple asks for a new signature no more than once an hour.
_REUSE_SECONDS = 6 * 3600
_AUTH_BYTES, _POINT_BYTES = 16, 65


class Vapid:
    """The key pair that a stored secret stands for."""

    def __init__(self, secret: str) -> None:
        number = int.from_bytes(hashlib.sha256(secret.encode()).digest())
        self._key = ec.derive_private_key(number % (_CURVE.group_order - 1) + 1, _CURVE)
        point = self._key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.public_key = _encode(point)
        self._signature = lru_cache(self._sign)

    def post_request(
        self, to: Subscription, notice: Notice, contact: str, now: float, public_only: bool
    ) -> PostRequest:
        import http_ece  # type: ignore[import-untyped]

        body = http_ece.encrypt(
            render(notice),
            private_key=ec.generate_private_key(_CURVE),
            dh=_decode(to.p256dh),
            auth_secret=_decode(to.auth),
        )
        parts = urlsplit(to.endpoint)
        origin = f"{parts.scheme}://{parts.netloc.lower().removesuffix(':443')}"
        signed = self._signature(origin, contact, int(now - now % _REUSE_SECONDS))
        headers = {
            "Authorization": f"vapid t={signed}, k={self.public_key}",
            "Content-Encoding": "aes128gcm",
            "Content-Type": "application/octet-stream",
            "TTL": str(_KEEP_SECONDS),
            "Urgency": "normal" if notice.event == "finished" else "high",
        }
        # A phone that was off gets only each session's latest news. Apple refuses some topics.
        if not origin.endswith(".push.apple.com"):
            topic = hashlib.sha256(render([to.auth, notice.machine, notice.session_id])).digest()
            headers["Topic"] = _encode(topic[:24])
        return PostRequest(to.endpoint, headers, body, public_only)

    def _sign(self, origin: str, contact: str, since: int) -> str:
        import jwt

        claims = {"aud": origin, "exp": since + _SIGNATURE_SECONDS, "sub": contact}
        return jwt.encode(claims, self._key, "ES256")


def check_keys(p256dh: str, auth: str) -> None:
    try:
        point = _decode(p256dh)
        ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, point)
        is_usable = len(point) == _POINT_BYTES and len(_decode(auth)) == _AUTH_BYTES
    except ValueError:
        is_usable = False
    if not is_usable:
        raise Invalid("'keys' must hold a P-256 point and a 16-byte secret, in base64url")


def _encode(data: bytes) -> str:
    return urlsafe_b64encode(data).decode().rstrip("=")


def _decode(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")
