"""The viewer's page at `/`, and its files under `/ui/`. They hold no data, so they are public."""

from klein import Klein
from twisted.web.http import Request

from mjolnir.concurrency import InThread
from mjolnir.model.errors import NotFound
from mjolnir.viewer.assets import Asset, Assets, load_assets
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Content

CONTENT_SECURITY_POLICY = "; ".join(
    [
        "default-src 'none'",
        "script-src 'self'",
        "style-src 'self'",
        "img-src 'self' data: blob:",
        "font-src 'self'",
        "connect-src 'self'",
        "manifest-src 'self'",
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
    ]
)

_HEADERS = {
    "Content-Security-Policy": CONTENT_SECURITY_POLICY,
    "Referrer-Policy": "same-origin",
    "Service-Worker-Allowed": "/",
    "Vary": "Accept-Encoding",
    "X-Content-Type-Options": "nosniff",
}


def is_page(request: Request) -> bool:
    """Whether only `Pages` can answer this, so that it needs no credentials."""
    is_ours = request.path == b"/" or request.path.startswith(b"/ui/")
    return is_ours and request.method in (b"GET", b"HEAD")


class Pages:
    """`entry` names the module of `static` that the page starts, such as `watching`."""

    app = Klein()

    def __init__(self, in_thread: InThread, entry: str) -> None:
        self._in_thread = in_thread
        self._entry = entry
        self._assets: Assets | None = None

    @app.route("/", methods=["GET"])
    @typed()
    async def index(self, request: Request) -> Content:
        return await self.page(request)

    async def page(self, request: Request) -> Content:
        return _reply(request, (await self._load()).by_name["index.html"], "no-cache")

    @app.route("/ui/<version>/<path:name>", methods=["GET"])
    @typed()
    async def asset(self, version: str, name: str, request: Request) -> Content:
        """Any version is answered, which gives the manifest an address that never changes."""
        assets = await self._load()
        if name not in assets.by_name:
            raise NotFound(f"the viewer has no file {name!r}")
        caching = "max-age=31536000, immutable" if version == assets.version else "no-cache"
        return _reply(request, assets.by_name[name], caching)

    async def _load(self) -> Assets:
        if self._assets is None:
            self._assets = await self._in_thread(load_assets, self._entry)
        return self._assets


def _reply(request: Request, asset: Asset, caching: str) -> Content:
    headers = {**_HEADERS, "Cache-Control": caching}
    if b"gzip" in (request.getHeader(b"Accept-Encoding") or b""):
        return Content(asset.gzipped, asset.media_type, {**headers, "Content-Encoding": "gzip"})
    return Content(asset.data, asset.media_type, headers)
