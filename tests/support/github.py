"""A stand-in for GitHub's REST API and its Git over HTTPS, written from its documentation."""

import base64
import hashlib
import json
import os
import re
import secrets
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.tailscale import Authority

APP_ID = 4242
PERSONAL_TOKEN = "ghp_" + "personal" * 4
# For each owner: its kind, its installation, and that installation's repositories.
OWNERS = {"acme": ("orgs", 11, {"web", "tools"}), "solo": ("users", 22, {"notes"})}


@cache
def key_named(name):
    return rsa.generate_private_key(65537, 2048)


def write_key(path, name="app"):
    """In PKCS#1, as GitHub gives it."""
    form = Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()
    path.write_bytes(key_named(name).private_bytes(*form))
    return path


class Refuse(Exception):
    pass


class GitHub:
    def __init__(self, now=time.time, url="https://github.test"):
        self.now, self.url = now, url
        # What each installation token was asked to be.
        self.tokens = {}
        self.assertions = []
        # (path, status) of each request, and answers to give before any other.
        self.requests, self.next_answers = [], []
        self.listings = {"issues": [], "issues/comments": [], "pulls/comments": []}
        self._heads = {}
        self._serial = 900
        self.permissions = {"colleague": "write", "boss": "admin", "reader": "read"}

    @property
    def api(self):
        return f"{self.url}/api/v3"

    def open(self, title, body=None, head=None, **fields):
        """An issue of acme/web, or with `head` a pull request. Gives its number."""
        number = len(self.listings["issues"]) + 1
        marks = {"pull_request": {}} if head else {}
        self._heads[number] = {"ref": head, "sha": "f" * 40}
        self._add("issues", number, number=number, title=title, body=body, **marks, **fields)
        return number

    def draft(self):
        """The id of a comment in a review that has not been submitted."""
        self._serial += 1
        return self._serial

    def comment(self, on, body, path=None, **fields):
        if path is None:
            about = {"issue_url": f"{self.api}/issues/{on}"}
            self._add("issues/comments", on, body=body, **about, **fields)
        else:
            about = {"pull_request_url": f"{self.api}/pulls/{on}", "path": path, "line": 3}
            self._add("pulls/comments", on, body=body, **about, **fields)

    def answer(self, method, url, headers, body):
        """The status, headers and body. `headers` are in lower case."""
        parts = urlsplit(url)
        path = parts.path.removeprefix("/api/v3")
        bearer = headers.get("authorization", "").removeprefix("Bearer ")
        try:
            if self.next_answers:
                raise Refuse(*self.next_answers.pop(0))
            if "user-agent" not in headers:
                raise Refuse(403, "A User-Agent header is required")
            if (path, bearer) == ("/api/graphql", PERSONAL_TOKEN):
                status, value, more = 200, {"data": self._graphql(**json.loads(body))}, {}
            else:
                status, value, more = self._route(method, path, parts.query, bearer, body)
        except Refuse as refusal:
            status, message, more = (*refusal.args, {})[:3]
            value = {"message": message}
        content = json.dumps(value).encode()
        if status == 200:
            more = {**more, "etag": f'W/"{hashlib.sha256(content).hexdigest()}"'}
            if headers.get("if-none-match") == more["etag"]:
                status, content = 304, b""
        self.requests.append((path, status))
        return status, more, content

    def grant_of(self, token, owner, name):
        """The permissions with which a token reaches a repository."""
        if token == PERSONAL_TOKEN:
            return {"contents": "write"}
        grant = self.tokens.get(token)
        if grant is None or grant["expires"] <= self.now():
            raise Refuse(401, "Bad credentials")
        if grant["owner"] != owner or name not in grant.get("repositories", OWNERS[owner][2]):
            raise Refuse(404, "Not Found")
        return grant.get("permissions", {"contents": "write"})

    def _add(self, listing, on, **fields):
        rows = self.listings[listing]
        link = f"{self.url}/acme/web/issues/{on}"
        common = {"id": self.draft(), "user": {"login": "colleague"}, "html_url": link}
        rows.append(
            {**common, "created_at": _iso(self.now()), "updated_at": _iso(self.now()), **fields}
        )

    def _route(self, method, path, query, bearer, body):
        match method, path.split("/")[1:]:
            case "GET", [kind, owner, *name, "installation"]:
                self._check_assertion(bearer)
                own_kind, number, names = OWNERS.get(owner, (None, None, ()))
                if kind == own_kind or (kind == "repos" and name[0] in names):
                    return 200, {"id": number}, {}
            case "POST", ["app", "installations", number, "access_tokens"]:
                self._check_assertion(bearer)
                for owner, (_, known, names) in OWNERS.items():
                    if known == int(number):
                        return 201, self._mint(owner, names, json.loads(body)), {}
            case "GET", ["repos", owner, name, "pulls", number] if number.isdecimal():
                self.grant_of(bearer, owner, name)
                return 200, {"head": self._heads[int(number)]}, {}
            case "GET", ["repos", owner, name, "collaborators", login, "permission"]:
                self.grant_of(bearer, owner, name)
                if login != "ghost":
                    return 200, {"permission": self.permissions.get(login, "none")}, {}
            case "GET", ["repos", owner, name, *listing]:
                self.grant_of(bearer, owner, name)
                return self._page(path, self.listings["/".join(listing)], dict(parse_qsl(query)))
        raise Refuse(404, "Not Found")

    def _graphql(self, query, variables):
        """Enough for `gh pr create`. A repository's id is its name."""
        if "createPullRequest" in query:
            asked = variables["input"]
            number = self.open(asked["title"], asked["body"], asked["headRefName"])
            url = f"{self.url}/{asked['repositoryId']}/pull/{number}"
            return {"createPullRequest": {"pullRequest": {"id": "1", "url": url}}}
        if "node(id:" in query:
            return {"node": {"nameWithOwner": variables["id"]}}
        if "pullRequests(" in query:
            return {"repository": {"pullRequests": {"nodes": []}}}
        found = {"id": "acme/web", "name": "web", "owner": {"login": "acme"}}
        found |= {"viewerPermission": "WRITE", "defaultBranchRef": {"name": "main"}}
        return {"repo_000" if "repo_000" in query else "repository": found}

    def _check_assertion(self, assertion):
        """By hand, and not with the library that signed it."""
        self.assertions.append(assertion)
        try:
            header, claims, signature = (
                base64.urlsafe_b64decode(part + "==") for part in assertion.split(".")
            )
            signed = assertion.rpartition(".")[0].encode()
            key_named("app").public_key().verify(signature, signed, padding.PKCS1v15(), SHA256())
        except (ValueError, InvalidSignature):
            raise Refuse(401, "The JSON web token could not be decoded") from None
        claims, now = json.loads(claims), self.now()
        is_ours = json.loads(header)["alg"] == "RS256" and str(claims["iss"]) == str(APP_ID)
        if not (is_ours and claims["iat"] <= now < claims["exp"] <= now + 600):
            raise Refuse(401, "The JSON web token's claims are wrong")

    def _mint(self, owner, names, asked):
        if not names.issuperset(asked.get("repositories", ())):
            raise Refuse(422, "A repository is not part of this installation")
        token, expires = f"ghs_{secrets.token_hex(18)}", int(self.now()) + 3600
        self.tokens[token] = {**asked, "owner": owner, "expires": expires}
        return {"token": token, "expires_at": _iso(expires)}

    def _page(self, path, rows, query):
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        if query.get("sort") == "created":
            rows = sorted(rows, key=lambda row: row["id"])
        ordered = rows[::-1] if query.get("direction") == "desc" else rows
        link = f'<{self.api}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        more = {"link": link} if page * size < len(rows) else {}
        return 200, ordered[(page - 1) * size : page * size], more


def _iso(seconds):
    return datetime.fromtimestamp(int(seconds), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.path.startswith("/api/"):
            status, more, content = self.server.github.answer(
                self.command, self.path, headers, body
            )
        else:
            status, more, content = self._git(headers, body)
        self.send_response(status)
        for name, value in {**more, "content-length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass

    def _git(self, headers, body):
        path, _, query = self.path.partition("?")
        basic = base64.b64decode(headers.get("authorization", "").removeprefix("Basic ")).decode()
        try:
            owner, name = re.match(r"/(.+?)/(.+?)\.git/", path).groups()
            grant = self.server.github.grant_of(basic.partition(":")[2], owner, name)
            if "receive-pack" in self.path and grant.get("contents") != "write":
                raise Refuse(403)
        except Refuse as refusal:
            return refusal.args[0], {"www-authenticate": 'Basic realm="GitHub"'}, b""
        variables = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": str(self.server.repositories),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "token",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": headers.get("content-type", ""),
            "GIT_PROTOCOL": headers.get("git-protocol", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], env=variables, input=body, capture_output=True
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        return 200, dict(line.split(": ") for line in head.decode().split("\r\n")), content


@contextmanager
def serving(directory, kind=GitHub):
    """On loopback. Its repositories lie at `directory`/OWNER/NAME.git, and `root_file` vouches."""
    authority = Authority(directory)
    authority.issue(directory, "127.0.0.1")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(directory / "cert.pem", directory / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.github = kind(url=f"https://127.0.0.1:{server.server_port}")
        server.github.root_file = authority.root_file
        server.repositories = server.github.repositories = directory
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.github
        finally:
            server.shutdown()
