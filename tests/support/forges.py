"""Stand-ins for pull requests on GitHub and GitLab, over real Git. Their repository is acme/web.

GitHub's is held to its OpenAPI description, and GitLab's is written from its documentation. A test
drives either as it drives the real Gitea. `colleague` may write, and `reader` may not.
"""

import hashlib
import json
import subprocess
from collections import defaultdict
from datetime import UTC, datetime
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from tests.support.github import PERSONAL_TOKEN, GitHub, Refuse
from tests.support.github_openapi import answer_for, operation_for
from tests.support.repositories import git

_WRITERS = ("colleague",)


class StandIn(GitHub):
    token, name = PERSONAL_TOKEN, "acme/web"

    def __init__(self, **options):
        super().__init__(**options)
        self.pulls, self.issues, self.logs = {}, {}, {}
        self.checks, self.remarks = defaultdict(list), defaultdict(list)
        self._numbers, self._ids = count(1), count(1000)

    @property
    def remote(self):
        return f"{self.url}/{self.name}.git"

    @property
    def bare(self):
        return self.repositories / f"{self.name}.git"

    def pull(self, number):
        pull = self.pulls[number]
        if pull["state"] == "open":
            pull["head"] = git(self.bare, "rev-parse", pull["branch"])
            pull["versions"].setdefault(pull["head"], _now())
        return pull

    def check(self, commit, name, outcome, log=""):
        """`outcome` is pending, success or failure."""
        self.logs[job := next(self._ids)] = log
        others = [each for each in self.checks[commit] if each["name"] != name]
        self.checks[commit] = [*others, {"id": job, "name": name, "outcome": outcome}]

    def remark(self, number, user, text="", path=None, verdict=None):
        """`verdict` is approve or object."""
        fields = {"user": user, "text": text, "path": path, "verdict": verdict}
        head = self.pull(number)["head"]
        self.remarks[number].append({"id": next(self._ids), "commit": head, "at": _now(), **fields})

    def issue(self, title, body):
        self.issues[number := next(self._numbers)] = {"title": title, "body": body, "labels": []}
        return number

    def label(self, number, user, label):
        self.issues[number]["labels"].append((user, label))

    def answer(self, method, url, headers, body):
        parts, body = urlsplit(url), json.loads(body) if body else None
        if parts.path.startswith("/api/logs/"):
            return 200, {}, self.logs[int(parts.path.rpartition("/")[2])].encode()
        try:
            if self.next_answers:
                raise Refuse(*self.next_answers.pop(0))
            if headers.get("authorization") != f"Bearer {self.token}":
                raise Refuse(401, "Bad credentials")
            status, value, more = self._serve(
                method, parts.path, dict(parse_qsl(parts.query)), body
            )
        except Refuse as refusal:
            status, message, more = (*refusal.args, {})[:3]
            value = {"message": message}
        content = value if isinstance(value, bytes) else json.dumps(value).encode()
        if (method, status) == ("GET", 200):
            more = {**more, "etag": f'W/"{hashlib.sha256(content).hexdigest()}"'}
            if headers.get("if-none-match") == more["etag"]:
                status, content = 304, b""
        self.requests.append((parts.path, status))
        return status, more, content

    def _open(self, branch, base, title, body, refusal):
        if any(e["branch"] == branch and e["state"] == "open" for e in self.pulls.values()):
            raise Refuse(refusal, "A pull request already exists")
        fields = {"branch": branch, "base": base, "title": title, "body": body, "versions": {}}
        self.pulls[number := next(self._numbers)] = {**fields, "state": "open", "commit": None}
        return number

    def _merged_tree(self, pull):
        command = ["git", "merge-tree", "--write-tree", pull["base"], pull["head"]]
        done = subprocess.run(command, cwd=self.bare, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def _merge(self, number, commit):
        if (pull := self.pull(number))["head"] != commit:
            raise Refuse(409, "Head branch was modified")
        parents = "-p", pull["base"], "-p", commit
        merged = git(self.bare, "commit-tree", *parents, "-m", "Merge", self._merged_tree(pull))
        git(self.bare, "update-ref", f"refs/heads/{pull['base']}", merged)
        pull.update(state="merged", commit=merged)

    def _labelled(self, label):
        return [n for n, each in self.issues.items() if label in [e[1] for e in each["labels"]]]


class GitHubPulls(StandIn):
    @property
    def toml(self):
        return f'[github.watch]\napi_base = "{self.api}"\n'

    @property
    def variables(self):
        return {"GH_ENTERPRISE_TOKEN": self.token}

    def issue_url(self, number):
        return f"{self.url}/{self.name}/issues/{number}"

    def _serve(self, method, path, query, body):
        operation = operation_for(method, path.removeprefix("/api/v3"), query, body)
        parts = path.removeprefix(f"/api/v3/repos/{self.name}").split("/")[1:]
        if parts[:2] == ["actions", "jobs"]:
            return 302, answer_for(operation, 302, b""), {"location": f"/api/logs/{parts[2]}"}
        value = self._value(method, [int(p) if p.isdecimal() else p for p in parts], query, body)
        status, more = 201 if method == "POST" else 200, {}
        if isinstance(value, list):
            _, value, more = self._page(path.removeprefix("/api/v3"), value, query)
        return status, answer_for(operation, status, value), more

    def _value(self, method, parts, query, body):  # noqa: C901 (a table of routes)
        match method, parts:
            case "GET", []:
                return {"allow_merge_commit": True}
            case "GET", ["pulls"]:
                own = [n for n, e in self.pulls.items() if f"acme:{e['branch']}" == query["head"]]
                return [self._pull(number) for number in own]
            case "POST", ["pulls"]:
                fields = (body[each] for each in ("head", "base", "title", "body"))
                return self._pull(self._open(*fields, 422))
            case "GET" | "PATCH", ["pulls", int(number)]:
                (pull := self.pull(number)).update(body or {})
                return {**self._pull(number), "mergeable": bool(self._merged_tree(pull))}
            case "PUT", ["pulls", number, "merge"]:
                self._merge(number, body["sha"])
                return {"merged": True}
            case "GET", ["pulls", number, "reviews"]:
                return [self._review(each) for each in self.remarks[number] if each["verdict"]]
            case "GET", ["pulls", number, "comments"]:
                on_lines = (each for each in self.remarks[number] if each["path"])
                return [{**_said(each), "path": each["path"], "line": 1} for each in on_lines]
            case "GET", ["issues", number, "comments"]:
                return [_said(e) for e in self.remarks[number] if not (e["path"] or e["verdict"])]
            case "GET", ["commits", commit, "check-runs"]:
                return {"check_runs": list(map(self._run, self.checks[commit]))}
            case "GET", ["commits", _, "status"]:
                return {"state": "pending", "statuses": []}
            case "GET", ["collaborators", login, "permission"]:
                return {"permission": "write" if login in _WRITERS else "read"}
            case "GET", ["issues"]:
                return list(map(self._issue, self._labelled(query.get("labels"))))
            case "GET", ["issues", int(number)]:
                return self._issue(number)
            case "GET", ["issues", number, "events"]:
                return [
                    {"event": "labeled", "actor": {"login": user}, "label": {"name": label}}
                    for user, label in self.issues[number]["labels"]
                ]
            case "GET", [_, "comments"]:
                return []

    def _pull(self, number):
        pull = self.pull(number)
        return {
            "number": number,
            "html_url": f"{self.url}/{self.name}/pull/{number}",
            "state": "open" if pull["state"] == "open" else "closed",
            "merged_at": _now() if pull["commit"] else None,
            "merge_commit_sha": pull["commit"],
            "title": pull["title"],
            "body": pull["body"] or None,
            "head": {"ref": pull["branch"], "sha": pull["head"]},
            "base": {"ref": pull["base"]},
            "draft": False,
        }

    def _review(self, remark):
        state = "APPROVED" if remark["verdict"] == "approve" else "CHANGES_REQUESTED"
        return {**_said(remark), "state": state, "commit_id": remark["commit"]}

    def _run(self, check):
        is_done = check["outcome"] != "pending"
        return {
            "id": check["id"],
            "name": check["name"],
            "status": "completed" if is_done else "in_progress",
            "conclusion": check["outcome"] if is_done else None,
            "app": {"slug": "github-actions", "owner": {"login": "github"}},
        }

    def _issue(self, number):
        fields = {key: self.issues[number][key] for key in ("title", "body")}
        return {"number": number, "html_url": self.issue_url(number), "state": "open", **fields}


class GitLabPulls(StandIn):
    @property
    def toml(self):
        token = 'token = { from_env = "LAB" }'
        return f'[forges.lab]\nkind = "gitlab"\nurl = "{self.url}"\n{token}\n'

    @property
    def variables(self):
        return {"LAB": self.token}

    def issue_url(self, number):
        return f"{self.url}/{self.name}/-/issues/{number}"

    def _serve(self, method, path, query, body):
        project, _, rest = path.removeprefix("/api/v4/projects/").partition("/")
        if project != "acme%2Fweb":
            raise Refuse(404, "404 Project Not Found")
        parts = [int(each) if each.isdecimal() else each for each in rest.split("/")]
        value = self._value(method, parts, query, body)
        if isinstance(value, list):
            return self._page(path, value, query)
        return 201 if method == "POST" else 200, value, {}

    def _value(self, method, parts, query, body):  # noqa: C901 (a table of routes)
        match method, parts:
            case "GET", ["merge_requests"]:
                own = [n for n, e in self.pulls.items() if e["branch"] == query["source_branch"]]
                return [self._request(number) for number in own]
            case "POST", ["merge_requests"]:
                names = "source_branch", "target_branch", "title", "description"
                return self._request(self._open(*(body[each] for each in names), 409))
            case "GET", ["merge_requests", number]:
                return {**self._request(number), "head_pipeline": self._pipeline(number)}
            case "PUT", ["merge_requests", number]:
                self.pull(number).update(title=body["title"], body=body["description"])
                return self._request(number)
            case "PUT", ["merge_requests", number, "merge"]:
                self._merge(number, body["sha"])
                return self._request(number)
            case "GET", ["merge_requests", number, "notes"]:
                return list(map(self._note, self.remarks[number]))
            case "GET", ["merge_requests", number, "approvals"]:
                names = [name for name, verdict in self._verdicts(number) if verdict == "approve"]
                return {"approved": True, "approved_by": [{"user": {"username": n}} for n in names]}
            case "GET", ["merge_requests", number, "reviewers"]:
                states = {"approve": "approved", "object": "requested_changes"}
                verdicts = self._verdicts(number)
                return [{"user": {"username": n}, "state": states[v]} for n, v in verdicts]
            case "GET", ["merge_requests", number, "versions"]:
                versions = reversed(self.pull(number)["versions"].items())
                return [{"head_commit_sha": commit, "created_at": at} for commit, at in versions]
            case "GET", ["pipelines", number, "jobs"] if query["scope"] == "failed":
                failed = (
                    e for e in self.checks[self.pull(number)["head"]] if e["outcome"] == "failure"
                )
                common = {"allow_failure": False, "web_url": self.url}
                return [{"id": each["id"], "name": each["name"], **common} for each in failed]
            case "GET", ["jobs", job, "trace"]:
                return self.logs[job].encode()
            case "GET", ["members", "all"]:
                levels = {"colleague": 30, "reader": 20, "reader-and-writer": 40}
                found = (name for name in levels if query["query"] in name)
                return [{"username": name, "access_level": levels[name]} for name in found]
            case "GET", ["issues"]:
                return list(map(self._issue, self._labelled(query["labels"])))
            case "GET", ["issues", number]:
                return self._issue(number)
            case "GET", ["issues", number, "resource_label_events"]:
                return [
                    {
                        "id": at,
                        "action": "add",
                        "user": {"username": user},
                        "label": {"name": label},
                    }
                    for at, (user, label) in enumerate(self.issues[number]["labels"])
                ]
        raise Refuse(404, "404 Not found")

    def _request(self, number):
        pull = self.pull(number)
        return {
            "iid": number,
            "web_url": f"{self.url}/{self.name}/-/merge_requests/{number}",
            "state": pull["state"].replace("open", "opened"),
            "title": pull["title"],
            "description": pull["body"] or None,
            "source_project_id": 1,
            "target_project_id": 1,
            "target_branch": pull["base"],
            "sha": pull["head"],
            "draft": False,
            "has_conflicts": not self._merged_tree(pull),
            "merge_commit_sha": pull["commit"],
            "squash_commit_sha": None,
        }

    def _pipeline(self, number):
        """It stays that of an earlier commit until the new one has its own."""
        pull = self.pull(number)
        for commit in filter(self.checks.get, reversed(pull["versions"])):
            outcomes = {each["outcome"] for each in self.checks[commit]}
            ended = "failed" if "failure" in outcomes else "success"
            status = "running" if "pending" in outcomes else ended
            return {
                "id": number,
                "sha": commit,
                "ref": pull["branch"],
                "status": status,
                "web_url": self.url,
            }
        return None

    def _verdicts(self, number):
        return {e["user"]: e["verdict"] for e in self.remarks[number] if e["verdict"]}.items()

    def _note(self, remark):
        is_approval = remark["verdict"] == "approve"
        return {
            "id": remark["id"],
            "author": {"username": remark["user"]},
            "body": "approved this merge request" if is_approval else remark["text"],
            "system": is_approval,
            "created_at": remark["at"],
            **({"position": {"new_path": remark["path"], "new_line": 1}} if remark["path"] else {}),
        }

    def _issue(self, number):
        issue = self.issues[number]
        fields = {"title": issue["title"], "description": issue["body"], "state": "opened"}
        return {"iid": number, "web_url": self.issue_url(number), **fields}


def _said(remark):
    return {"id": remark["id"], "user": {"login": remark["user"]}, "body": remark["text"]}


def _now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
