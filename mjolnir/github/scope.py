"""Which requests to GitHub stay within a session's repositories. Pure."""

import re
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import unquote

from mjolnir.github.graphql import GraphqlField, parse
from mjolnir.github.repositories import GitHubRepository
from mjolnir.model.errors import Conflict

_GIT = re.compile(
    r"GET /([\w.-]+/[\w.-]+)/info/refs\?service=git-(?:upload|receive)-pack"
    r"|POST /([\w.-]+/[\w.-]+)/git-(?:upload|receive)-pack"
)
_REST = re.compile(r"/repos/([\w.-]+/[\w.-]+)((?:/[\w.~%:@+-]+)*)(?:\?[!-~]*)?", re.ASCII)
# Below a repository. Its settings, keys, hooks, secrets and collaborators are in neither.
_WRITABLE = re.compile(r"/(issues|pulls|labels|milestones)(/.*)?")
_READABLE = re.compile(
    r"(/(actions/(runs|jobs|workflows)|branches|check-runs|check-suites|commits|contents|git"
    r"|readme|releases|statuses|tags)(/.*)?|/compare/[^:]+)?"
)

# GraphQL's objects lead to each other, so the ways that stay inside a repository are listed.
_INSIDE = frozenset(
    """
    nodes edges node pageInfo issue issues issueOrPullRequest pullRequest pullRequests comments
    labels label milestone milestones reactionGroups reviews latestReviews reviewRequests
    reviewThreads files commits commit mergeCommit potentialMergeCommit authors statusCheckRollup
    contexts checkSuite workflowRun workflow checkRunCountsByState statusContextCountsByState
    baseRef defaultBranchRef branchProtectionRule autoMergeRequest issueTemplates
    pullRequestTemplates commentEdge releases release
    """.split()  # noqa: SIM905
)
# These lead out of it, and give only their names and the like.
_OUTSIDE = frozenset(
    """
    author user users owner organization mergedBy enabledBy requestedReviewer parent
    repository headRepository headRepositoryOwner defaultBranchRef projectCards projectItems
    project column nodes pageInfo closingIssuesReferences fieldValueByName assignees assignableUsers
    assignedActors suggestedActors issueType subIssues subIssuesSummary blockedBy blocking
    closedByPullRequestsReferences
    """.split()  # noqa: SIM905
)
# Each with the member of its input that names what it changes.
_MUTATIONS = {
    **dict.fromkeys(["createIssue", "createPullRequest"], "repositoryId"),
    **dict.fromkeys(["closeIssue", "reopenIssue"], "issueId"),
    **dict.fromkeys(["updateIssue", "updateIssueComment"], "id"),
    **dict.fromkeys(["addLabelsToLabelable", "removeLabelsFromLabelable"], "labelableId"),
    **dict.fromkeys(
        ["updatePullRequest", "closePullRequest", "reopenPullRequest"], "pullRequestId"
    ),
    **dict.fromkeys(
        ["mergePullRequest", "requestReviews", "addPullRequestReview"], "pullRequestId"
    ),
    "markPullRequestReadyForReview": "pullRequestId",
    "convertPullRequestToDraft": "pullRequestId",
    "requestReviewsByLogin": "pullRequestId",
    "replaceActorsForAssignable": "assignableId",
    "addComment": "subjectId",
}


class OutOfScope(Conflict):
    def __init__(self, what: str, own: Collection[GitHubRepository]) -> None:
        super().__init__(
            "Mjolnir gives this session only the code, issues, pull requests and checks of "
            f"{', '.join(map(str, own))}, and so refused {what[:200]}"
        )


def check_git(method: str, path: str, own: Collection[GitHubRepository]) -> None:
    found = _GIT.fullmatch(f"{method} {path}")
    if not found or GitHubRepository.named(found[1] or found[2]) not in own:
        raise OutOfScope(f"{method} {path}", own)


def check_rest(method: str, path: str, own: Collection[GitHubRepository]) -> None:
    found = _REST.fullmatch(path)
    if found and GitHubRepository.named(found[1]) in own:
        below = unquote(found[2])
        is_listed = _WRITABLE.fullmatch(below) or (method == "GET" and _READABLE.fullmatch(below))
        if is_listed and ".." not in re.split(r"[/\\;]", below) and "%" not in below:
            return
    raise OutOfScope(f"{method} {path}", own)


def check_graphql(
    query: str, variables: Mapping[str, object], own: Collection[GitHubRepository]
) -> list[str]:
    """Returns the ids of the objects that it names, whose repositories only GitHub knows."""
    kind, fields = parse(query, variables)
    ids = []
    for each in fields:
        given, subject = each.arguments, None
        if kind == "mutation" and isinstance(values := given.get("input"), dict):
            subject = values.get(_MUTATIONS.get(each.name))
        elif kind == "query" and each.name == "node":
            subject = given.get("id")
        if isinstance(subject, str):
            ids.append(subject)
            _check_inside(each.below, own)
        elif kind == "query" and each.name == "repository":
            # A variable that is not given could have a default.
            name = f"{given.get('owner') or ''}/{given.get('name') or ''}"
            if name.lower() not in map(str, own):
                raise OutOfScope(name, own)
            _check_inside(each.below, own)
        elif kind == "query" and each.name == "viewer":
            _check_outside(each.below, own)
        elif kind != "query" or each.name != "__type":
            raise OutOfScope(f"the {kind} {each.name}", own)
    return ids


def _check_inside(fields: Iterable[GraphqlField], own: Collection[GitHubRepository]) -> None:
    for each in fields:
        if each.name in _INSIDE:
            _check_inside(each.below, own)
        else:
            _check_outside([each], own)


def _check_outside(fields: Iterable[GraphqlField], own: Collection[GitHubRepository]) -> None:
    for each in fields:
        # With a name, one of these could be any repository or project.
        is_chosen = {"name", "login", "number"} & set(each.arguments)
        is_listed = each.name in _OUTSIDE and (each.name == "fieldValueByName" or not is_chosen)
        if (each.below and not is_listed) or "token" in each.name.lower():
            raise OutOfScope(f"the field {each.name}", own)
        _check_outside(each.below, own)
