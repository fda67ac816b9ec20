"""Building what syncs sessions, lands them and looks for their conflicts."""

from mjolnir.sessions.conversation.wiring import ConversationPart
from mjolnir.sessions.environments.wiring import EnvironmentsPart
from mjolnir.sessions.foundation import Foundation, SessionsCore
from mjolnir.sessions.landing.commit_messages import CommitMessages
from mjolnir.sessions.landing.lander import LandingServices
from mjolnir.sessions.landing.queue import LandingQueue
from mjolnir.sessions.landing.records import LandingRecords
from mjolnir.sessions.landing.syncs import Syncs
from mjolnir.sessions.landing.trial_merges import TrialMerges
from mjolnir.sessions.lifecycle.wiring import LifecyclePart


class LandingPart:
    def __init__(
        self,
        base: Foundation,
        core: SessionsCore,
        on: EnvironmentsPart,
        lifecycle: LifecyclePart,
        conversation: ConversationPart,
    ) -> None:
        clock, files, bases = base.reactor, core.temporary_files, lifecycle.base_branches
        self.syncs = Syncs(lifecycle.runner, conversation.prompts, files)
        self.messages = CommitMessages(lifecycle.history, conversation.transcripts)
        using = LandingServices(
            clock,
            LandingRecords(clock, base.database),
            bases,
            self.messages,
            lifecycle.runner,
            lifecycle.requests,
            self.syncs,
            conversation.prompts,
            files,
        )
        self.queue = LandingQueue(using, base.database, core.registry, on.commands)
        self.trial_merges = TrialMerges(clock, core.feed, core.registry, on.jobs, bases, files)
        core.extensions.add(self.queue)
