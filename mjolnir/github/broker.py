"""Making a session's requests to GitHub for it, so that the token stays on this machine."""

import base64
from collections.abc import Collection, Mapping
from typing import Literal
from urllib.parse import urlsplit

import orjson
from attrs import field, frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir import __version__
from mjolnir.concurrency import within
from mjolnir.config.features import GitHub
from mjolnir.forges.api import ApiResponse, ApiToken, Send
from mjolnir.github.repositories import GitHubRepository
from mjolnir.github.scope import OutOfScope, check_git, check_graphql, check_rest
from mjolnir.harnesses.loose_json import object_at, text_at
from mjolnir.model.errors import Invalid, Unavailable
from mjolnir.protocol import Json

_ANSWER_SECONDS = 600
_SENT = ("accept", "content-type", "content-encoding", "git-protocol", "graphql-features")
_RETURNED = ("content-type", "link")
_REPOSITORY_OF = """query($id: ID!) { node(id: $id) {
    ... on Repository { nameWithOwner } ... on RepositoryNode { repository { nameWithOwner } }
} }"""


@frozen
class BrokeredRequest:
    service: Literal["git", "api"]
    method: Literal["GET", "POST", "PATCH", "PUT", "DELETE"]
    path: str
    headers: Mapping[str, str]
    body: str = field(repr=False)  # In base64.


@frozen
class Broker:
    _clock: IReactorTime
    _send: Send

    async def forward(
        self,
        config: GitHub,
        token: ApiToken,
        own: Collection[GitHubRepository],
        request: BrokeredRequest,
    ) -> Json:
        try:
            asking = self._ask(config, token, own, request)
            response = await within(_ANSWER_SECONDS, self._clock, asking)
        except TimeoutError:
            raise Unavailable(f"GitHub did not answer in {_ANSWER_SECONDS} s") from None
        headers = {name: response.headers[name] for name in _RETURNED if name in response.headers}
        body = base64.b64encode(response.body).decode()
        return {"status": response.status, "headers": headers, "body": body}

    async def _ask(
        self,
        config: GitHub,
        token: ApiToken,
        own: Collection[GitHubRepository],
        request: BrokeredRequest,
    ) -> ApiResponse:
        method, body = request.method, base64.b64decode(request.body) or None
        headers = {name: request.headers[name] for name in _SENT if name in request.headers}
        if request.service == "git":
            check_git(method, request.path, own)
            login = base64.b64encode(f"x-access-token:{token.secret}".encode()).decode()
            headers |= {"authorization": f"Basic {login}", "user-agent": "git/Mjolnir"}
            url = f"https://{config.web_host}{request.path}"
            return await self._send(method, url, headers, body)
        headers.pop("content-encoding", None)
        headers["authorization"] = f"Bearer {token.secret}"
        headers["user-agent"] = f"Mjolnir/{__version__}"
        base, path = config.watch.api_base, request.path.removeprefix("/api/v3")
        if path in ("/graphql", "/api/graphql"):
            return await self._graphql(f"{base.removesuffix('/v3')}/graphql", headers, body, own)
        check_rest(method, path, own)
        response = await self._send(method, base + path, headers, body)
        # Logs and downloads are at another host, which is not sent the token.
        elsewhere = response.headers.get("location", "")
        if (method, response.status, urlsplit(elsewhere).scheme) == ("GET", 302, "https"):
            return await self._send("GET", elsewhere, {"user-agent": headers["user-agent"]}, None)
        return response

    async def _graphql(
        self,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        own: Collection[GitHubRepository],
    ) -> ApiResponse:
        async def ask(query: str, variables: Json) -> ApiResponse:
            content = orjson.dumps({"query": query, "variables": variables})
            as_json = {**headers, "content-type": "application/json"}
            return await self._send("POST", url, as_json, content)

        try:
            asked = orjson.loads(body or b"")
        except ValueError:
            raise Invalid("a GraphQL request must be JSON") from None
        query, variables = text_at(asked, "query") or "", object_at(asked, "variables")
        for each in set(check_graphql(query, variables, own)):
            found = await ask(_REPOSITORY_OF, {"id": each})
            if found.status != 200:
                return found
            node = found.read(lambda answer: object_at(answer, "data", "node"))
            name = text_at(node, "nameWithOwner") or text_at(node, "repository", "nameWithOwner")
            if (name or "").lower() not in map(str, own):
                raise OutOfScope(f"the object {each}", own)
        # As it was read here, so that GitHub cannot read it otherwise.
        return await ask(query, variables)
