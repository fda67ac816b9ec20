"""A notice in the shape that a webhook takes. Pure."""

from base64 import b64encode
from html import escape

from mjolnir.notify.notices import Notice
from mjolnir.notify.retrying_sender import PostRequest
from mjolnir.web.rendering import JSON, render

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
