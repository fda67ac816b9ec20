"""Reading the address of a repository or of an issue. Pure."""

import re
from urllib.parse import urlsplit

from attrs import frozen

from mjolnir.model.errors import Invalid

_HOST = r"(?P<name>[a-z0-9][a-z0-9.-]*)"
_PATH = r"(?P<path>(?:(?!\.+/)[\w.~+-]+/)+(?!\.+/?\Z)[\w.~+-]+?)(?:\.git)?/?"
_REMOTES = (
    rf"(?P<web>https?)://(?:[^/@]*@)?(?:www\.(?=github\.com/))?{_HOST}(?P<port>:\d+)?/{_PATH}",
    rf"ssh://(?:[^/@]*@)?{_HOST}(?::\d+)?/{_PATH}",
    rf"(?:[^/@]*@)?{_HOST}:/?{_PATH}",
)
_ISSUE = re.compile(r"(https?://[^?#\s]+?)(?:/-)?/(?:issues|work_items)/(\d{1,12})/?(?:[?#].*)?")


@frozen
class RepositoryAddress:
    # With its port, if that is a web server's.
    host: str
    path: str
    is_ssh: bool

    def below(self, forge_url: str) -> str | None:
        """The repository's name on the forge at that URL, if it is there."""
        forge = urlsplit(forge_url.lower())
        if self.is_ssh:
            return self.path if self.host == forge.hostname else None
        prefix = f"{forge.path}/".lstrip("/")
        is_there = self.host == forge.netloc and self.path.lower().startswith(prefix)
        return self.path[len(prefix) :] if is_there else None


def address_of(remote: str) -> RepositoryAddress | None:
    for form in _REMOTES if len(remote) < 2000 else ():
        if found := re.fullmatch(form, remote, re.IGNORECASE | re.ASCII):
            parts = found.groupdict()
            host = parts["name"].lower() + (parts.get("port") or "")
            return RepositoryAddress(host.removesuffix(":443"), parts["path"], "web" not in parts)
    return None


def issue_at(url: str) -> tuple[str, int]:
    """The URL of its repository, and its number."""
    found = _ISSUE.fullmatch(url.strip()[:2000])
    if found is None or address_of(found[1]) is None:
        raise Invalid("an issue's URL is like https://HOST/OWNER/NAME/issues/12")
    return found[1], int(found[2])
