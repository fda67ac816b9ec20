"""GitLab, which calls a pull request a merge request."""

import re
from datetime import datetime
from operator import itemgetter
from typing import Any, Literal

from attrs import frozen

from mjolnir.forges.forge import CheckOutcome, ForgeCheck, ForgeIssue, ForgePull, Remark
from mjolnir.forges.rest import RepositoryApi, segment

_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}
_OUTCOMES: dict[str, CheckOutcome] = {
    "success": "passed",
    "failed": "failed",
    "skipped": "skipped",
    "canceled": "stopped",
    "manual": "stopped",
}
_DEVELOPER = 30
_APPROVAL = "approved this merge request"


@frozen
class GitLabForge:
    _api: RepositoryApi

    async def pulls_from(self, branch: str) -> list[ForgePull]:
        def own(raw: Any) -> ForgePull | None:
            return _pull(raw) if raw["source_project_id"] == raw["target_project_id"] else None

        found = await self._api.pages("/merge_requests", own, source_branch=branch, state="all")
        return list(filter(None, found))

    async def open(self, branch: str, base: str, title: str, body: str) -> ForgePull:
        fields = {"source_branch": branch, "target_branch": base, **_texts(title, body)}
        return (await self._api.send("POST", "/merge_requests", **fields)).read(_pull)

    async def describe(self, number: int, title: str, body: str) -> None:
        await self._api.send("PUT", f"/merge_requests/{number}", **_texts(title, body))

    async def pull(self, number: int) -> ForgePull:
        return await self._api.get(f"/merge_requests/{number}", _pull)

    async def checks(self, pull: ForgePull) -> list[ForgeCheck]:
        """The pipeline counts as one, unless it failed in jobs of its own."""
        pipeline = await self._api.get(f"/merge_requests/{pull.number}", _pipeline)
        if pipeline is None or not await self._is_of(pull, pipeline):
            return []
        if pipeline.check.outcome != "failed":
            return [pipeline.check]
        failed = await self._api.pages(f"/pipelines/{pipeline.id}/jobs", _job, scope="failed")
        return list(filter(None, failed)) or [pipeline.check]

    async def _is_of(self, pull: ForgePull, pipeline: "_Pipeline") -> bool:
        """One for merged results runs on a merge of the head commit."""
        if not pipeline.is_of_a_merge:
            return pipeline.commit == pull.head
        path = f"/repository/commits/{segment(pipeline.commit)}"
        return await self._api.get(path, lambda raw: pull.head in raw["parent_ids"])

    async def log(self, pull: ForgePull, job: str) -> str:
        return await self._api.text(f"/jobs/{job}/trace")

    async def remarks(self, number: int) -> list[Remark]:
        path = f"/merge_requests/{number}"
        notes = await self._api.pages(f"{path}/notes", _note, sort="asc")
        approved_at = {each.remark.author: each.at for each in notes if each.is_approval}
        return [
            *(each.remark for each in notes if not each.is_system),
            *await self._approvals(path, approved_at),
            *filter(None, await self._api.pages(f"{path}/reviewers", _objection)),
        ]

    async def _approvals(self, path: str, approved_at: dict[str, datetime]) -> list[Remark]:
        """An approval may outlast a push, so its time says which commit it was for."""
        names = await self._api.get(f"{path}/approvals", _approvers)
        versions = sorted(await self._api.pages(f"{path}/versions", _version)) if names else []
        found = []
        for name in filter(approved_at.__contains__, names):
            earlier = [commit for at, commit in versions if at <= approved_at[name]]
            found += [
                Remark(f"approval {name}", name, "", None, "approved", c) for c in earlier[-1:]
            ]
        return found

    async def can_write(self, login: str) -> bool:
        def is_writer(raw: Any) -> bool:
            return bool(raw["username"] == login and raw["access_level"] >= _DEVELOPER)

        return any(await self._api.pages("/members/all", is_writer, query=login))

    async def merge(self, pull: ForgePull, squash: bool) -> None:
        fields = {"sha": pull.head} | ({"squash": True} if squash else {})
        await self._api.send("PUT", f"/merge_requests/{pull.number}/merge", **fields)

    async def issue(self, number: int) -> ForgeIssue:
        return await self._api.get(f"/issues/{number}", _issue)

    async def issues_labelled(self, label: str) -> list[ForgeIssue]:
        return await self._api.pages("/issues", _issue, labels=label, state="opened")

    async def labeller(self, number: int, label: str) -> str | None:
        def setting(raw: Any) -> tuple[int, str] | None:
            is_it = raw["action"] == "add" and (raw["label"] or {}).get("name") == label
            return (int(raw["id"]), _username(raw["user"])) if is_it else None

        events = await self._api.pages(f"/issues/{number}/resource_label_events", setting)
        return max(filter(None, events), key=itemgetter(0), default=(0, None))[1]


@frozen
class _Pipeline:
    id: int
    commit: str
    is_of_a_merge: bool
    check: ForgeCheck


@frozen
class _Note:
    remark: Remark
    at: datetime
    is_system: bool

    @property
    def is_approval(self) -> bool:
        return self.is_system and self.remark.text == _APPROVAL


def _texts(title: str, body: str) -> dict[str, str]:
    """GitLab would carry out a line such as `/merge`, and an agent wrote this text."""
    return {"title": title, "description": re.sub(r"(?m)^/", r"\\/", body.replace("\r", ""))}


def _username(user: Any) -> str:
    return str((user or {}).get("username", "ghost"))


def _pull(raw: Any) -> ForgePull:
    return ForgePull(
        number=int(raw["iid"]),
        url=raw["web_url"],
        state=_STATES.get(raw["state"], "open"),
        title=raw["title"],
        body=re.sub(r"(?m)^\\/", "/", raw["description"] or ""),
        base=raw["target_branch"],
        head=raw["sha"] or "",
        is_draft=bool(raw["draft"]),
        may_conflict=bool(raw["has_conflicts"]),
        merge_commit=raw["merge_commit_sha"] or raw["squash_commit_sha"],
    )


def _pipeline(request: Any) -> _Pipeline | None:
    if not (raw := request.get("head_pipeline")):
        return None
    summary = "\n".join(filter(None, [raw.get("yaml_errors"), raw["web_url"]]))
    check = ForgeCheck("pipeline", _OUTCOMES.get(raw["status"], "running"), summary)
    is_of_a_merge = re.fullmatch(r"refs/merge-requests/\d+/(merge|train)", raw["ref"])
    return _Pipeline(int(raw["id"]), raw["sha"], bool(is_of_a_merge), check)


def _job(raw: Any) -> ForgeCheck | None:
    check = ForgeCheck(raw["name"], "failed", raw["web_url"], str(int(raw["id"])))
    return None if raw["allow_failure"] else check


def _note(raw: Any) -> _Note:
    position = raw.get("position") or {}
    parts = position.get("new_path"), position.get("new_line") or position.get("old_line")
    place = ":".join(map(str, filter(None, parts))) or None
    remark = Remark(f"note {raw['id']}", _username(raw["author"]), raw["body"], place)
    return _Note(remark, datetime.fromisoformat(raw["created_at"]), raw["system"])


def _approvers(raw: Any) -> list[str]:
    return [_username(each["user"]) for each in raw["approved_by"]]


def _version(raw: Any) -> tuple[datetime, str]:
    return datetime.fromisoformat(raw["created_at"]), raw["head_commit_sha"]


def _objection(raw: Any) -> Remark | None:
    name = _username(raw["user"])
    remark = Remark(f"objection {name}", name, "", None, "changes requested")
    return remark if raw["state"] == "requested_changes" else None


def _issue(raw: Any) -> ForgeIssue:
    body, is_open = raw["description"] or "", raw["state"] == "opened"
    return ForgeIssue(int(raw["iid"]), raw["web_url"], raw["title"], body, is_open)
