"""GitHub and GitHub Enterprise."""

from typing import Any

from attrs import frozen

from mjolnir.forges.api import Denied
from mjolnir.forges.forge import (
    CheckOutcome,
    ForgeCheck,
    ForgeIssue,
    ForgePull,
    Remark,
    ReviewVerdict,
    login_of,
)
from mjolnir.forges.rest import RepositoryApi, segment
from mjolnir.model.errors import Invalid

_OUTCOMES: dict[str | None, CheckOutcome] = {
    None: "running",
    "pending": "running",
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
}
_VERDICTS: dict[str, ReviewVerdict] = {
    "APPROVED": "approved",
    "CHANGES_REQUESTED": "changes requested",
    "DISMISSED": "dismissed",
}
_ERROR = "##[error]"


@frozen
class GitHubForge:
    _api: RepositoryApi
    _owner: str

    async def pulls_from(self, branch: str) -> list[ForgePull]:
        return await self._api.pages("/pulls", _pull, head=f"{self._owner}:{branch}", state="all")

    async def open(self, branch: str, base: str, title: str, body: str) -> ForgePull:
        made = await self._api.send(
            "POST", "/pulls", head=branch, base=base, title=title, body=body
        )
        return made.read(_pull)

    async def describe(self, number: int, title: str, body: str) -> None:
        await self._api.send("PATCH", f"/pulls/{number}", title=title, body=body)

    async def pull(self, number: int) -> ForgePull:
        return await self._api.get(f"/pulls/{number}", _pull)

    async def checks(self, pull: ForgePull) -> list[ForgeCheck]:
        commit = f"/commits/{pull.head}"
        runs = await self._api.pages(f"{commit}/check-runs", _run, "check_runs", filter="latest")
        return runs + await self._api.pages(f"{commit}/status", _status, "statuses")

    async def log(self, pull: ForgePull, job: str) -> str:
        """What follows its last error is only the runner clearing up."""
        text = await self._api.text(f"/actions/jobs/{job}/logs")
        before, mark, after = text.rpartition(_ERROR)
        return before + mark + after.partition("\n")[0] if mark else text

    async def remarks(self, number: int) -> list[Remark]:
        reviews = await self._api.pages(f"/pulls/{number}/reviews", _review)
        on_lines = await self._api.pages(f"/pulls/{number}/comments", _line_comment)
        drafts = {review_id for review_id, review in reviews if review is None}
        return [
            *await self._api.pages(f"/issues/{number}/comments", _comment),
            *(review for _, review in reviews if review),
            *(comment for review_id, comment in on_lines if review_id not in drafts),
        ]

    async def can_write(self, login: str) -> bool:
        path = f"/collaborators/{segment(login)}/permission"
        try:
            # GitHub reports the role `maintain` as write, and `triage` as read.
            return await self._api.get(path, lambda raw: raw["permission"] in ("admin", "write"))
        except Denied as refusal:
            if refusal.status != 404:
                raise
            return False

    async def merge(self, pull: ForgePull, squash: bool) -> None:
        method = "squash" if squash else await self._api.get("", _allowed_method)
        path = f"/pulls/{pull.number}/merge"
        await self._api.send("PUT", path, sha=pull.head, merge_method=method)

    async def issue(self, number: int) -> ForgeIssue:
        if (issue := await self._api.get(f"/issues/{number}", _issue)) is None:
            raise Invalid(f"#{number} is a pull request, and not an issue")
        return issue

    async def issues_labelled(self, label: str) -> list[ForgeIssue]:
        found = await self._api.pages("/issues", _issue, labels=label, state="open")
        return list(filter(None, found))

    async def labeller(self, number: int, label: str) -> str | None:
        def setter(raw: Any) -> str | None:
            is_it = raw["event"] == "labeled" and raw["label"]["name"].lower() == label.lower()
            return login_of(raw["actor"]) if is_it else None

        setters = await self._api.pages(f"/issues/{number}/events", setter)
        return next(filter(None, reversed(setters)), None)


def _pull(raw: Any) -> ForgePull:
    return ForgePull(
        number=int(raw["number"]),
        url=raw["html_url"],
        state="merged" if raw["merged_at"] else raw["state"],
        title=raw["title"],
        body=raw["body"] or "",
        base=raw["base"]["ref"],
        head=raw["head"]["sha"],
        is_draft=bool(raw.get("draft")),
        may_conflict=raw.get("mergeable") is False,
        merge_commit=raw.get("merge_commit_sha"),
    )


def _run(raw: Any) -> ForgeCheck:
    said = (raw["output"][part] for part in ("title", "summary", "text"))
    is_job = (raw["app"] or {}).get("slug") == "github-actions"
    return ForgeCheck(
        raw["name"],
        _OUTCOMES.get(raw["conclusion"], "stopped"),
        "\n".join(filter(None, [*said, raw["details_url"]])),
        str(int(raw["id"])) if is_job else None,
    )


def _status(raw: Any) -> ForgeCheck:
    summary = "\n".join(filter(None, [raw["description"], raw["target_url"]]))
    return ForgeCheck(raw["context"], _OUTCOMES.get(raw["state"], "stopped"), summary)


def _comment(raw: Any) -> Remark:
    return Remark(f"comment {raw['id']}", login_of(raw["user"]), raw.get("body") or "")


def _review(raw: Any) -> tuple[int, Remark | None]:
    """The token's owner is shown their own drafts."""
    if raw["state"] == "PENDING":
        return raw["id"], None
    key, author, verdict = f"review {raw['id']}", login_of(raw["user"]), _VERDICTS.get(raw["state"])
    return raw["id"], Remark(key, author, raw["body"], None, verdict, raw["commit_id"])


def _line_comment(raw: Any) -> tuple[int | None, Remark]:
    line = raw.get("line") or raw.get("original_line")
    place = f"{raw['path']}:{line}" if line else raw["path"]
    remark = Remark(f"line comment {raw['id']}", login_of(raw["user"]), raw["body"], place)
    return raw["pull_request_review_id"], remark


def _allowed_method(raw: Any) -> str:
    if raw.get("allow_merge_commit", True):
        return "merge"
    return "squash" if raw.get("allow_squash_merge") else "rebase"


def _issue(raw: Any) -> ForgeIssue | None:
    if "pull_request" in raw:
        return None
    body, is_open = raw.get("body") or "", raw["state"] == "open"
    return ForgeIssue(int(raw["number"]), raw["html_url"], raw["title"], body, is_open)
