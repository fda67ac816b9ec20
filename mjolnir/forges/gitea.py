"""Gitea, and Forgejo, which has its API."""

from operator import itemgetter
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
from mjolnir.model.errors import Conflict, Invalid, Unavailable

_OUTCOMES: dict[str, CheckOutcome] = {
    "pending": "running",
    "success": "passed",
    "skipped": "skipped",
    "failure": "failed",
    "error": "failed",
}
_VERDICTS: dict[str, ReviewVerdict] = {
    "APPROVED": "approved",
    "REQUEST_CHANGES": "changes requested",
}
_WRITING = ("write", "admin", "owner")
_LATEST = {"limit": 50, "page": 1}


@frozen
class GiteaForge:
    _api: RepositoryApi

    async def pulls_from(self, branch: str) -> list[ForgePull]:
        def own(raw: Any) -> ForgePull | None:
            head, base = raw["head"], raw["base"]
            is_own = head["label"] == branch and head["repo_id"] == base["repo_id"]
            return _pull(raw) if is_own else None

        found = await self._api.pages("/pulls", own, state="open")
        found += await self._api.each("/pulls", own, state="closed", sort="recentupdate", **_LATEST)
        return list(filter(None, found))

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
        runs = await self._api.pages(f"/commits/{pull.head}/statuses", _status)
        return list({check.name: check for _, check in sorted(runs, key=itemgetter(0))}.values())

    async def log(self, pull: ForgePull, job: str) -> str:
        """A status names its job only by the address of that job's page."""

        def ids(raw: Any) -> list[int]:
            return [int(each["id"]) for each in raw["jobs"] if each["html_url"].endswith(job)]

        path = f"/actions/runs/{segment(await self._run_of(pull, job))}/jobs"
        found = await self._api.get(path, ids)
        return await self._api.text(f"/actions/jobs/{found[0]}/logs") if found else ""

    async def _run_of(self, pull: ForgePull, job: str) -> str:
        def find(raw: Any) -> str:
            page = job.partition("/jobs/")[0]
            runs = [each for each in raw["workflow_runs"] if each["html_url"].endswith(page)]
            return str(runs[0]["id"])

        return await self._api.get("/actions/runs", find, head_sha=pull.head, **_LATEST)

    async def remarks(self, number: int) -> list[Remark]:
        found = await self._api.each(f"/issues/{number}/comments", _comment)
        reviews = await self._api.pages(f"/pulls/{number}/reviews", _review)
        for review_id, has_comments, review in sorted(filter(None, reviews), key=itemgetter(0)):
            found.append(review)
            if has_comments:
                path = f"/pulls/{number}/reviews/{review_id}/comments"
                found += await self._api.each(path, _comment)
        return found

    async def can_write(self, login: str) -> bool:
        """Only an administrator is told what another person may do."""
        if login not in await self._api.each("/assignees", login_of):
            return False
        path = f"/collaborators/{segment(login)}/permission"
        try:
            return await self._api.get(path, lambda raw: raw["permission"] in _WRITING)
        except Denied as refusal:
            if refusal.status != 403:
                raise
        if await self._has_team_of_readers():
            raise Conflict(f"only an administrator's token can tell whether {login} may write")
        return True

    async def _has_team_of_readers(self) -> bool:
        """Its members can be assigned work too, though they cannot write."""

        def only_reads(raw: Any) -> bool:
            return (raw["units_map"] or {}).get("repo.code", raw["permission"]) not in _WRITING

        try:
            return any(await self._api.each("/teams", only_reads))
        except Denied as refusal:
            # This is its answer for a repository that is a person's.
            return refusal.status != 405

    async def merge(self, pull: ForgePull, squash: bool) -> None:
        style = "squash" if squash else await self._api.get("", itemgetter("default_merge_style"))
        path = f"/pulls/{pull.number}/merge"
        try:
            await self._api.send("POST", path, Do=style, head_commit_id=pull.head)
        except Denied as refusal:
            if "try again later" in str(refusal):
                raise Unavailable("the forge is still working out whether it can merge") from None
            raise

    async def issue(self, number: int) -> ForgeIssue:
        if (issue := await self._api.get(f"/issues/{number}", _issue)) is None:
            raise Invalid(f"#{number} is a pull request, and not an issue")
        return issue

    async def issues_labelled(self, label: str) -> list[ForgeIssue]:
        def labelled(raw: Any) -> ForgeIssue | None:
            # Asked for a label that it does not have, Gitea lists every issue.
            return _issue(raw) if any(each["name"] == label for each in raw["labels"]) else None

        found = await self._api.pages(
            "/issues", labelled, labels=label, state="open", type="issues"
        )
        return list(filter(None, found))

    async def labeller(self, number: int, label: str) -> str | None:
        def setter(raw: Any) -> str | None:
            is_added = raw["type"] == "label" and raw["body"] == "1" and raw["label"]
            return login_of(raw["user"]) if is_added and raw["label"]["name"] == label else None

        setters = await self._api.each(f"/issues/{number}/timeline", setter)
        return next(filter(None, reversed(setters)), None)


def _pull(raw: Any) -> ForgePull:
    is_draft = bool(raw.get("draft"))
    return ForgePull(
        number=int(raw["number"]),
        url=raw["html_url"],
        state="merged" if raw["merged"] else raw["state"],
        title=raw["title"],
        body=raw["body"],
        base=raw["base"]["ref"],
        head=raw["head"]["sha"],
        is_draft=is_draft,
        may_conflict=not (raw["mergeable"] or is_draft),
        merge_commit=raw["merge_commit_sha"],
    )


def _status(raw: Any) -> tuple[int, ForgeCheck]:
    outcome, page = _OUTCOMES.get(raw["status"], "stopped"), raw["target_url"]
    summary = "\n".join(filter(None, [raw["description"], page]))
    job = page if "/actions/runs/" in page else None
    return int(raw["id"]), ForgeCheck(raw["context"], outcome, summary, job)


def _comment(raw: Any) -> Remark:
    line = raw.get("position") or raw.get("original_position")
    place = f"{raw['path']}:{line}" if line else raw.get("path")
    return Remark(f"comment {raw['id']}", login_of(raw["user"]), raw["body"], place)


def _review(raw: Any) -> tuple[int, bool, Remark] | None:
    if raw["state"] in ("PENDING", "REQUEST_REVIEW"):
        return None
    verdict = _VERDICTS.get(raw["state"])
    verdict = "dismissed" if verdict and raw["dismissed"] else verdict
    key, author = f"review {raw['id']}", login_of(raw["user"])
    remark = Remark(key, author, raw["body"], None, verdict, raw["commit_id"])
    return int(raw["id"]), raw["comments_count"] > 0, remark


def _issue(raw: Any) -> ForgeIssue | None:
    if raw["pull_request"]:
        return None
    is_open = raw["state"] == "open"
    return ForgeIssue(int(raw["number"]), raw["html_url"], raw["title"], raw["body"], is_open)
