"""Which requests a preview takes, and which headers pass each way. Pure.

A preview's address is `/TOKEN/` at its own port. A browser that opens it is given the token as a
cookie and sent on to `/`, so that the page's own paths work.
"""

import hashlib
import hmac
import re
from collections.abc import Iterator, Sequence

import h11
from attrs import frozen

from mjolnir.store.previews import Preview
from mjolnir.web.signin.cookies import COOKIE_NAME, resolves_private_names

Headers = list[tuple[bytes, bytes]]

_COOKIE_PREFIX = b"mj_preview_"
_COOKIE_SECONDS = 7 * 24 * 3600
# A browser sends these to every port of a host. A preview must neither read nor replace them.
_OUR_COOKIES = (COOKIE_NAME.encode(), _COOKIE_PREFIX)
# Each would act on the viewer too, where that has the same host.
_HOST_WIDE_HEADERS = (b"clear-site-data", b"strict-transport-security", b"alt-svc")
_SHARED_HOST = re.compile(rb"(?:localhost|127\.0\.0\.1|\[::1\])(:[0-9]{1,5})")
_UNKNOWN = "This is not the address of a preview, or no longer is. `mj ports` lists them."
_FOREIGN = "Requests from another site's pages are refused."


@frozen
class Answer:
    """A response of the daemon's own."""

    status: int
    text: str = ""
    headers: Sequence[tuple[bytes, bytes]] = ()


class Visit:
    """One request to a preview."""

    def __init__(self, preview: Preview, request: h11.Request, is_secure: bool) -> None:
        self._request = request
        self._headers = dict(request.headers)
        self._is_secure = is_secure
        self._port = preview.port
        self._token = preview.token.encode()
        self._label = hashlib.sha256(self._token).hexdigest()[:12].encode()
        self._host = self._headers.get(b"host", b"")
        self._origin = (b"https://" if is_secure else b"http://") + self._host
        self._server = b"localhost:%d" % preview.port
        first = re.match(rb"/?([^/?]*)/?(.*)", request.target)
        assert first is not None
        self._has_token = hmac.compare_digest(first[1], self._token)
        self._target = b"/" + first[2] if self._has_token else request.target

    def answer(self) -> Answer | None:
        """Unless the request is to be passed on."""
        if self._has_token:
            return self._redirect() if self._is_navigation else None
        if not any(hmac.compare_digest(each, self._cookie) for each in self._cookies()):
            return Answer(404, _UNKNOWN)
        return None if self._is_navigation or self._is_own_page else Answer(403, _FOREIGN)

    def to_server(self) -> h11.Request:
        """As a browser beside the server would send it, since such servers refuse other names."""
        headers: Headers = [(b"Host", self._server)]
        for name, value in self._request.headers.raw_items():
            if name.lower() in (b"origin", b"referer"):
                value = _moved(value, self._origin, b"http://" + self._server)
            if name.lower() not in (b"host", b"cookie", b"expect"):
                headers.append((name, value))
        if cookies := [each for each in self._cookies() if not _is_ours(each)]:
            headers.append((b"Cookie", b"; ".join(cookies)))
        return h11.Request(method=self._request.method, target=self._target, headers=headers)

    def to_browser(self, received: Headers) -> Headers:
        headers = [self._set_cookie()] if self._has_token else []
        for name, value in received:
            if name.lower() == b"location":
                for host in (b"localhost", b"127.0.0.1", b"[::1]", b"0.0.0.0"):
                    value = _moved(value, b"http://%s:%d" % (host, self._port), self._origin)
                value = self._followable(value)
            is_our_cookie = name.lower() == b"set-cookie" and _is_ours(value)
            if not (is_our_cookie or name.lower() in _HOST_WIDE_HEADERS):
                headers.append((name, value))
        return headers

    def _followable(self, location: bytes) -> bytes:
        """A script keeps no cookie, so a redirect within the preview keeps its token."""
        path = location.removeprefix(self._origin)
        is_script = self._has_token and b"sec-fetch-dest" not in self._headers
        if is_script and re.match(rb"/(?!/)", path):
            return b"%s/%s%s" % (self._origin, self._token, path)
        return location

    @property
    def _is_navigation(self) -> bool:
        destination = self._headers.get(b"sec-fetch-dest")
        return self._request.method == b"GET" and destination == b"document"

    @property
    def _is_own_page(self) -> bool:
        """To a cookie, every port of a host is the same site, other previews included."""
        if site := self._headers.get(b"sec-fetch-site"):
            return site in (b"same-origin", b"none")
        return self._headers.get(b"origin") in (None, self._origin)

    @property
    def _cookie(self) -> bytes:
        return b"%s%s=%s" % (_COOKIE_PREFIX, self._label, self._token)

    def _cookies(self) -> Iterator[bytes]:
        for name, value in self._request.headers:
            if name == b"cookie":
                yield from filter(None, map(bytes.strip, value.split(b";")))

    def _set_cookie(self) -> tuple[bytes, bytes]:
        flags = b"; Path=/; Max-Age=%d; HttpOnly; SameSite=Lax" % _COOKIE_SECONDS
        return b"Set-Cookie", self._cookie + flags + (b"; Secure" if self._is_secure else b"")

    def _redirect(self) -> Answer:
        """On loopback, first to a name whose cookies no other server shares."""
        shared = not self._is_secure and _SHARED_HOST.fullmatch(self._host)
        user_agent = self._headers.get(b"user-agent", b"").decode("latin-1")
        if shared and resolves_private_names(user_agent):
            private = b"http://preview-%s.localhost%s" % (self._label, shared[1])
            return Answer(303, headers=[(b"Location", private + self._request.target)])
        return Answer(303, headers=[(b"Location", self._origin + self._target), self._set_cookie()])


def _is_ours(cookie: bytes) -> bool:
    """A browser sends a cookie that has no name as its value alone."""
    return cookie.lstrip(b"= \t").startswith(_OUR_COOKIES)


def _moved(url: bytes, old_origin: bytes, new_origin: bytes) -> bytes:
    rest = url.removeprefix(old_origin)
    return new_origin + rest if rest != url and rest[:1] in b"/?#" else url
