"""A daemon's own notifications: by Web Push, to webhooks and to a command."""

from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape

from attrs import asdict, evolve
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.config import Config, ConfigError
from mjolnir.config.features import Webhook, is_http_url
from mjolnir.model.errors import Failed
from mjolnir.monitor.state import SessionState
from mjolnir.notify.announcer import Announcer, NoticeSource
from mjolnir.notify.fan_out import FanOut, Send
from mjolnir.notify.notices import TEST, Notice, SessionSummary
from mjolnir.notify.pusher import Pusher
from mjolnir.notify.retrying_sender import PAUSES, PostRequest, RetryingSender
from mjolnir.notify.session_reports import SessionReports
from mjolnir.sessions.configuration import Configuration
from mjolnir.shapes.daemon import Delivery
from mjolnir.store.database import Database
from mjolnir.targets.machine import Machine, run
from mjolnir.web.rendering import JSON, render

COMMAND_SECONDS = 30


class Notifier:
    """`machine_with` gives this machine, with more variables in its environment."""

    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        configuration: Configuration,
        session_reports: SessionReports,
        hostname: str,
        pusher: Pusher,
        sender: RetryingSender,
        machine_with: Callable[[Mapping[str, str]], Machine],
    ) -> None:
        self._clock = clock
        self._configuration = configuration
        self._session_reports = session_reports
        self._source = NoticeSource(hostname)
        self._pusher = pusher
        self._sender = sender
        self._machine_with = machine_with
        self._fan_out = FanOut()
        self._announcer = Announcer(
            clock, database, lambda: configuration.last_good.notify.delay_seconds, self._announce
        )
        self._unsubscribe: Callable[[], None] = lambda: None

    def start(self) -> None:
        self._unsubscribe = self._session_reports.session_table.subscribe(self._changed)
        for session in self._session_reports.session_table.sessions.values():
            self._changed(None, session)

    async def stop(self) -> None:
        self._unsubscribe()
        await self._announcer.stop()

    async def test(self) -> list[Delivery]:
        return await self._send(await self._configuration.current(), TEST, pauses=())

    async def tell(self, notice: Notice) -> None:
        """Of something that is no one session's."""
        machine = self._source.machine
        await self._announce(
            "", evolve(notice, title=f"{notice.title} on {machine}", machine=machine)
        )

    def _changed(self, before: SessionState | None, after: SessionState | None) -> None:
        if after is not None and (session_report := self._session_reports.of(after.session_id)):
            self._announcer.see(self._source, SessionSummary.of(session_report))
        elif before is not None:
            self._announcer.lose(self._source, before.session_id)

    async def _announce(self, audience: str, notice: Notice) -> None:
        config = await self._configuration.latest_usable()
        if notice.event in config.notify.on:
            await self._send(config, notice, PAUSES)

    async def _send(
        self, config: Config, notice: Notice, pauses: Sequence[float]
    ) -> list[Delivery]:
        sends: list[tuple[str, Send]] = [
            (f"webhook {number} ({each.shape})", partial(self._post, config, each, notice, pauses))
            for number, each in enumerate(config.notify.webhooks, 1)
        ]
        if config.notify.command:
            sends.append(("command", partial(self._run, config.notify.command, notice)))
        others = Deferred.fromCoroutine(self._fan_out.make(sends))
        try:
            pushed = await self._pusher.announce(self._source.audience, notice, pauses)
        except BaseException:
            others.addErrback(lambda failure: None).cancel()
            raise
        return await others + pushed

    async def _post(
        self, config: Config, webhook: Webhook, notice: Notice, pauses: Sequence[float]
    ) -> None:
        try:
            values = config.values_of({"url": webhook.url, "token": webhook.token})
        except ConfigError as error:
            raise Failed(str(error)) from None
        url, token = values["url"].strip(), values["token"].strip()
        if not is_http_url(url):
            raise Failed("its url does not start with https:// or http://")
        post_request = webhook_post_request(webhook.shape, url, token, notice)
        if (status := await self._sender.deliver(post_request, pauses)) >= 300:
            raise Failed(f"its server answered {status}")

    async def _run(self, argv: Sequence[str], notice: Notice) -> None:
        fields = asdict(notice, filter=lambda _, value: isinstance(value, str))
        machine = self._machine_with({f"MJ_NOTICE_{k.upper()}": v for k, v in fields.items()})
        try:
            ended = await within(
                COMMAND_SECONDS, self._clock, run(machine, argv, render(notice) + b"\n")
            )
        except TimeoutError:
            raise Failed(f"{argv[0]} was still running after {COMMAND_SECONDS} seconds") from None
        ended.checked(f"run {argv[0]}")


_NTFY_TAGS = {"waiting": "question", "failed": "x", "finished": "white_check_mark", "test": "bell"}


def webhook_post_request(shape: str, url: str, token: str, notice: Notice) -> PostRequest:
    headers = {"Content-Type": JSON} | ({"Authorization": f"Bearer {token}"} if token else {})
    if shape == "ntfy":
        headers |= {
            "Content-Type": "text/plain; charset=utf-8",
            "Title": f"=?UTF-8?B?{b64encode(notice.title.encode()).decode()}?=",
            "Priority": "high" if notice.event in ("waiting", "failed") else "default",
            "Tags": _NTFY_TAGS[notice.event],
        }
        return PostRequest(url, headers, (notice.body or notice.title).encode())
    if shape == "slack":
        # Unescaped, an agent's `<!channel>` would call everyone.
        text = escape(f"{notice.title}\n{notice.body}".strip(), quote=False)
        return PostRequest(
            url, headers, render({"text": text, "mrkdwn": False, "unfurl_links": False})
        )
    return PostRequest(url, headers, render(notice))
