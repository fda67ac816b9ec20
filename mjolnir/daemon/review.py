"""Wiring for push review."""

from collections.abc import Sequence

from attrs import frozen
from twisted.application.service import IService

from mjolnir.api.control.review import ReviewResource
from mjolnir.daemon.foundation import Foundation
from mjolnir.daemon.running import Running
from mjolnir.daemon.sessions import SessionsPart
from mjolnir.delegation.choices import Choices
from mjolnir.delegation.review.commits import Commits
from mjolnir.delegation.review.extension import PushReview
from mjolnir.delegation.review.panel import Panel
from mjolnir.delegation.review.reviewers import Reviewers
from mjolnir.delegation.review.reviews import Reviews
from mjolnir.delegation.review.tools import ReviewTools


@frozen
class ReviewPart:
    resources: Sequence[object]
    # They start after the sessions' own, and so stop before it.
    services: Sequence[IService]


def wire_review(foundation: Foundation, sessions: SessionsPart) -> ReviewPart:
    reactor, database, registry = foundation.reactor, foundation.database, sessions.registry
    configuration = foundation.configuration
    choices, commits = Choices(database, sessions.models), Commits(sessions.jobs)
    reviewers = Reviewers(
        reactor,
        configuration,
        registry,
        sessions.helpers,
        sessions.prompts,
        sessions.transcripts,
        commits,
    )
    panel = Panel(reactor, database, registry, sessions.post, commits, reviewers)
    reviews = Reviews(database, configuration, choices, commits, panel)
    extension = PushReview(database, configuration, choices, commits, ReviewTools(reviews, commits))
    sessions.extensions.add(extension)
    services = [Running(reactor, extension), Running(reactor, panel)]
    return ReviewPart([ReviewResource(registry, reviews, extension)], services)
