"""Where the daemon's own notifications go."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from attrs import frozen

from mjolnir.config.environment import Setting
from mjolnir.config.problems import BadKey
from mjolnir.config.values import not_empty

# Push services require a contact. An operator who wants to be reached gives their own.
DEFAULT_CONTACT = "mailto:mjolnir@example.com"


def contact(text: str) -> str:
    if not text.startswith(("mailto:", "https://")):
        raise ValueError(f"must start with mailto: or https://, not {text!r}")
    return text


Occasion = Literal["waiting", "failed", "finished"]
Command = Annotated[tuple[str, ...], not_empty]
Contact = Annotated[str, contact]


def is_http_url(text: str) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


@frozen
class Webhook:
    url: Setting
    shape: Literal["json", "ntfy", "slack"] = "json"
    token: Setting = ""

    def __attrs_post_init__(self) -> None:
        if isinstance(self.url, str) and not is_http_url(self.url):
            raise BadKey("url", "must be a URL that starts with https:// or http://")
