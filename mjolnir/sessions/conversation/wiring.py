"""Building what speaks to sessions and reads from them."""

from mjolnir.sessions.conversation.answers import Answers
from mjolnir.sessions.conversation.comments import Comments
from mjolnir.sessions.conversation.controls import Controls
from mjolnir.sessions.conversation.event_subscriptions import EventSubscriptions
from mjolnir.sessions.conversation.mail import MailDelivery
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.conversation.queue import PromptQueue
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.conversation.unsent_prompts import UnsentPrompts
from mjolnir.sessions.conversation.waits import Waits
from mjolnir.sessions.environments.wiring import EnvironmentsPart
from mjolnir.sessions.foundation import Foundation, SessionsCore
from mjolnir.sessions.lifecycle.runner import Runner


class ConversationPart:
    def __init__(
        self, base: Foundation, core: SessionsCore, on: EnvironmentsPart, runner: Runner
    ) -> None:
        reactor, database, workers = base.reactor, base.database, on.workers
        self.prompts = Prompts(reactor, database, workers, runner, on.attachments)
        self.answers = Answers(workers, on.personal_setup)
        self.queue = PromptQueue(database, self.prompts)
        self.comments = Comments(database, self.prompts)
        self.unsent = UnsentPrompts(database, self.prompts, on.attachments)
        self.mail = MailDelivery(reactor, database, core.registry, self.prompts)
        self.controls = Controls(reactor, base.configuration, workers)
        self.transcripts = Transcripts(database)
        self.waits = Waits(reactor, database)
        self.subscriptions = EventSubscriptions(reactor, database, core.feed, core.registry)
