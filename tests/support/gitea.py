"""A real Gitea on loopback. `colleague` may write to its repositories, and `reader` may not.

The daemon's account, `author`, may write too, but is no administrator.
"""

import base64
import getpass
import json
import os
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager, suppress
from itertools import count

import pytest

from tests.support.daemon import wait_until
from tests.support.http_client import exchange, tcp_connection

_PASSWORD = "only-for-this-test"
_SETTINGS = """
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[api]
; So that every list needs paging.
MAX_RESPONSE_ITEMS = 2
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""


class Gitea:
    def __init__(self, root, url):
        self.root, self.url, self.name = root, url, None
        self.tokens, self._names = {}, count()

    @property
    def token(self):
        return self.tokens["author"]

    @property
    def toml(self):
        token = 'token = { from_env = "TEA" }'
        return f'[forges.tea]\nkind = "gitea"\nurl = "{self.url}"\n{token}\n'

    @property
    def variables(self):
        return {"TEA": self.token}

    @property
    def remote(self):
        return f"{self.url}/{self.name}.git"

    @property
    def bare(self):
        return self.root / "data" / "gitea-repositories" / f"{self.name}.git"

    def call(self, user, method, path, body=None, headers=None):
        """`path` is whole if it begins with /api, and else below the current repository."""
        path = path if path.startswith("/api") else f"/api/v1/repos/{self.name}{path}"
        basic = base64.b64encode(f"{user}:{self.tokens.get(user, _PASSWORD)}".encode()).decode()
        with closing(tcp_connection(self.url)) as connection:
            headers = headers or {"Authorization": f"Basic {basic}"}
            headers = {"Content-Type": "application/json", **headers}
            response = exchange(connection, method, path, body, headers)
        assert response.status < 300, f"{method} {path}: {response.status} {response.body}"
        return json.loads(response.body) if response.body else None

    def new_repository(self):
        """It becomes the current one."""
        fields = {"name": f"web{next(self._names)}", "auto_init": True, "readme": "Default"}
        self.name = self.call("acme", "POST", "/api/v1/user/repos", fields)["full_name"]
        for user in "author", "colleague":
            self.call("acme", "PUT", f"/collaborators/{user}", {"permission": "write"})

    def pull(self, number):
        raw = self.call("acme", "GET", f"/pulls/{number}")
        return {**raw, "head": raw["head"]["sha"], "commit": raw["merge_commit_sha"]}

    def check(self, commit, name, outcome, log=""):
        status = {"context": name, "state": outcome, "description": log}
        self.call("acme", "POST", f"/statuses/{commit}", status)

    def remark(self, number, user, text="", path=None, verdict=None):
        if not (path or verdict):
            return self.call(user, "POST", f"/issues/{number}/comments", {"body": text})
        event = {"approve": "APPROVED", "object": "REQUEST_CHANGES", None: "COMMENT"}[verdict]
        said = {"comments": [{"path": path, "body": text, "new_position": 1}]}
        review = {"event": event, **(said if path else {"body": text})}
        return self.call(user, "POST", f"/pulls/{number}/reviews", review)

    def issue(self, title, body):
        return self.call("reader", "POST", "/issues", {"title": title, "body": body})["number"]

    def issue_url(self, number):
        return f"{self.url}/{self.name}/issues/{number}"

    def label(self, number, user, label):
        """A reader can do so only through a template, so here they write for a moment."""
        if label not in [each["name"] for each in self.call("acme", "GET", "/labels")]:
            self.call("acme", "POST", "/labels", {"name": label, "color": "#000000"})
        if user == "reader":
            self.call("acme", "PUT", "/collaborators/reader", {"permission": "write"})
        self.call(user, "POST", f"/issues/{number}/labels", {"labels": [label]})
        self.call("acme", "DELETE", "/collaborators/reader")

    def fail_a_job(self, log):
        """Act as a runner of Gitea Actions, for the next job."""
        service = "/api/actions/runner.v1.RunnerService"
        token = self.call("acme", "POST", "/actions/runners/registration-token")["token"]
        asked = {"name": "runner", "token": token, "labels": ["any"]}
        runner = self.call("acme", "POST", f"{service}/Register", asked)["runner"]
        headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}

        def call(name, **body):
            return self.call(None, "POST", f"{service}/{name}", body, headers)

        task = wait_until(lambda: call("FetchTask").get("task"), "a job")
        rows = [{"time": "2027-01-01T00:00:00Z", "content": log}]
        call("UpdateLog", taskId=task["id"], rows=rows, noMore=True)
        call("UpdateTask", state={"id": task["id"], "result": "RESULT_FAILURE"})


@contextmanager
def running_gitea(root):
    if (program := shutil.which("gitea")) is None:
        pytest.skip("gitea is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = root / "app.ini"
    root.mkdir(exist_ok=True)
    settings.write_text(_SETTINGS.format(user=getpass.getuser(), root=root, port=port))
    command = [program, "--config", settings, "--work-path", root]
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "USER": getpass.getuser()}
    gitea = Gitea(root, f"http://127.0.0.1:{port}")

    def is_up():
        assert server.poll() is None, (root / "output").read_text()
        with suppress(OSError):
            return gitea.call(None, "GET", "/api/healthz", headers={"Accept": "*/*"})

    with (
        (root / "output").open("w") as output,
        subprocess.Popen([*command, "web"], env=env, stdout=output, stderr=output) as server,
    ):
        try:
            wait_until(is_up, "Gitea to start", timeout=90)
            account = "--username=acme", f"--password={_PASSWORD}", "--email=acme@example.com"
            create = [*command, "admin", "user", "create", "--admin", *account]
            subprocess.run(create, env=env, check=True, capture_output=True)
            _add_people(gitea)
            yield gitea
        finally:
            server.kill()


def _add_people(gitea):
    for user in "acme", "author", "colleague", "reader":
        fields = {"username": user, "password": _PASSWORD, "email": f"{user}@example.com"}
        if user != "acme":
            gitea.call(
                "acme", "POST", "/api/v1/admin/users", {**fields, "must_change_password": False}
            )
        scopes = ["write:repository", "write:issue"] if user == "author" else ["all"]
        made = gitea.call(
            user, "POST", f"/api/v1/users/{user}/tokens", {"name": "t", "scopes": scopes}
        )
        gitea.tokens[user] = made["sha1"]
