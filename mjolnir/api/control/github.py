"""The route that gives out tokens of the GitHub App."""

from attrs import frozen
from klein import Klein

from mjolnir.github.app import AppTokens
from mjolnir.github.repositories import GitHubRepository, owner_named
from mjolnir.model.errors import Invalid
from mjolnir.sessions.configuration import Configuration
from mjolnir.shapes.daemon import GitHubToken, TokenQuery
from mjolnir.web.handlers import typed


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
