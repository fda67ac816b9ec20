"""GET /github-token"""

from attrs import field, frozen
from klein import Klein

from mjolnir.github.app import AppTokens
from mjolnir.github.repositories import GitHubRepository, owner_named
from mjolnir.model.errors import Invalid
from mjolnir.sessions.configuration import Configuration
from mjolnir.web.handlers import typed

_MOST_REPOSITORIES = 500


@frozen
class TokenQuery:
    owner: str | None = None
    repo: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if (self.owner is None) == (not self.repo):
            raise Invalid("give either `owner` or `repo`, which may be repeated")
        if len(self.repo) > _MOST_REPOSITORIES:
            raise Invalid(f"a token can be limited to at most {_MOST_REPOSITORIES} repositories")


@frozen
class GitHubToken:
    token: str = field(repr=False)


@frozen
class GitHubResource:
    app = Klein()

    _configuration: Configuration
    _tokens: AppTokens

    @app.route("/github-token", methods=["GET"])
    @typed()
    async def token(self, query: TokenQuery) -> GitHubToken:
        """Get a secret token of the GitHub App, for one owner or some of its repositories."""
        repositories = [GitHubRepository.named(each) for each in query.repo]
        owner = repositories[0].owner if repositories else owner_named(query.owner or "")
        if any(each.owner != owner for each in repositories):
            raise Invalid("a token is of one installation, so its repositories need one owner")
        config = (await self._configuration.current()).github
        permissions = config.app.token_permissions if config.app else None
        token = await self._tokens.token(config, owner, repositories, permissions)
        return GitHubToken(token.secret)
