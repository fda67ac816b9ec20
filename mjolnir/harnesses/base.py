"""What Mjolnir needs to know about one kind of agent."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from mjolnir.harnesses import provider_errors
from mjolnir.harnesses.loose_json import count_at, text_at, value_at
from mjolnir.harnesses.project_setup import ClonedProject, ProjectSetup
from mjolnir.harnesses.storage import ExportedStorage, TranscriptStorage
from mjolnir.harnesses.usage import provider_details, quota_details, token_counts
from mjolnir.protocol import Json

UsageScope = Literal["turn", "last_request", "unspecified"]

_AUTHENTICATION_REQUIRED = -32000
_NO_SUBSCRIPTION = ("api_key", "gateway", "external")
_SCOPE_KEY = "mjolnir.dev/usage-scope"
_DETAILS_KEY = "mjolnir.dev/provider-details"


class NpmPackage(NamedTuple):
    """A pinned adapter, installed on first use."""

    name: str
    version: str
    oldest_node: int = 20


class Invocation(NamedTuple):
    """How to start an agent, apart from its executable."""

    arguments: Sequence[str]
    environment: Mapping[str, str]


class Login(NamedTuple):
    """How a person logs in at a terminal: arguments for the agent's executable."""

    arguments: Sequence[str]
    program: str | None = None  # Another executable, from the same package or from PATH.


class Renewal(NamedTuple):
    """How to have the agent's own program renew a subscription's login, without asking a model."""

    arguments: Sequence[str]
    messages: Sequence[Json]  # For its standard input, one to a line.
    answer: bytes | None  # What it prints once it has tried, if it says.
    lead_seconds: int  # How long before the login expires.
    is_locked: bool  # Whether agents that share a home keep their own renewals apart.


class SessionNeeds(NamedTuple):
    """What a conversation is opened with, beyond what ACP has words for."""

    servers: Sequence[str]  # Their tools are ours, and need no permission.
    own_subagents: bool
    read_only: bool
    option_files: Mapping[str, str]  # The path of each of `ProjectSetup.option_files`.
    attachments: str  # A directory that it may read unasked.


class AgentReport(NamedTuple):
    """All that an agent gave in answer to one prompt."""

    result: Json | None
    error: Json | None  # The JSON-RPC error, when there is no result.
    session_info: Sequence[Json]  # The turn's last few `session_info_update`s, oldest first.
    last_message: str  # The end of the agent's last message.
    usage_notices: Sequence[Json] = ()  # The turn's last few from `Harness.usage_notice`.
    credential: str | None = None  # The kind that it last said it uses, such as `api_key`.
    recorded: Json | None = None  # From `Harness.recorded_end`.


class ProviderFailure(NamedTuple):
    """Why a turn failed. Only a `transient` failure is worth sending again."""

    kind: provider_errors.FailureKind
    message: str
    code: str | None = None
    http_status: int | None = None
    reset_at: str | None = None

    @classmethod
    def from_message(
        cls, message: str, code: str | None = None, http_status: int | None = None
    ) -> ProviderFailure:
        message = message[: provider_errors.MAX_MESSAGE_LENGTH]
        status = http_status or provider_errors.status_in(message)
        kind = provider_errors.classify(message, status)
        return cls(kind, message, code, status, provider_errors.reset_in(message))

    def unless_known(self, kind: provider_errors.FailureKind) -> ProviderFailure:
        """Fall back on what an error code says, where the message said nothing."""
        return self._replace(kind=kind) if self.kind == "other" else self


class Harness:
    """A plain ACP agent. Each kind overrides what it does differently."""

    kind: str
    title: str
    program: str | None = None
    native_command: str | None = None  # What people type to run the agent themselves.
    resume_argument: str | None = None  # What comes between that and a conversation's id.
    package: NpmPackage | None = None
    tested_versions: Sequence[str] = ()  # Of its program, beside that of a pinned package.
    adapter: str | None = None  # The worker's entry point that speaks ACP for its program.
    arguments: Sequence[str] = ()
    home_variable: str | None = None
    default_home: str | None = None  # Below the user's home directory.
    home_name: str | None = None  # Set if the variable names a directory that holds the home.
    option_keys: Sequence[str] = ()  # The keys of a profile that only this harness reads.
    login: Login | None = None
    login_file_name: str | None = None
    renewal: Renewal | None = None
    # What other machines get of its home, beside the login: settings, instructions and skills.
    staged_files: Sequence[str] = ()
    # What it reads in a project. A clone is given those of them that Git does not track.
    project_files: Sequence[str] = ()
    project_settings: Sequence[str] = ()  # These may hold secrets, or grant permissions.
    approvals_file: str | None = None  # Where in a project it notes what it was allowed for good.
    keeps_approvals_in_home: bool = False
    takes_file_links: bool = True  # Otherwise a prompt only gives an attachment's path.
    directory_option: str | None = None  # What lets it read a directory beyond its own.
    key_variables: Sequence[str] = ()  # Any one of these stands in for a login.
    usage_scope: UsageScope = "unspecified"
    reports_tasks: bool = False  # Whether to ask it for the `asyncTasks` extension.
    forks_at_message: bool = False  # Its `session/fork` can stop at a message, named in `_meta`.
    bundles_only_when_still: bool = False  # Its background tasks may be making commits.
    client_meta: Mapping[str, Any] = MappingProxyType({})  # More for `initialize` to declare.
    # Whether a prompt that fails or is cancelled leaves its conversation, brief and all.
    forgets_failed_prompts: bool = False
    quota_stop_reason: str | None = None  # What a turn that ran out of quota is said to stop for.
    error_code_key: str = "code"  # Where an error's `data` names its kind.
    storage: TranscriptStorage | ExportedStorage | None = (
        None  # How it keeps conversations, if that is known.
    )
    has_own_sandbox: bool = False  # Unless it is unconstrained.
    read_only_modes: Sequence[str] = ("read-only", "plan")  # Best first.

    def invocation(
        self, home: str | None, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Invocation:
        """The arguments, and what to add to `environ`, the environment that the agent will have."""
        settings = self.settings(unconstrained, options, environ)
        return Invocation(self.arguments, {**self.home_environment(home, environ), **settings})

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        """The variables that the agent needs, apart from the one for its home."""
        return {}

    def trust(
        self, home: str, sources: Sequence[str], environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        """The variables that give a checkout the trust that the person gave its `sources`."""
        return {}

    def project_setup(self, project: ClonedProject, environ: Mapping[str, str]) -> ProjectSetup:
        """What a clone needs beyond the project's own files. This reads the source's machine."""
        return ProjectSetup()

    def lasting_rules(self, subject: str, details: str, choice: str) -> list[str]:
        """What an answer allows for good, given the words of a permission request and of it."""
        return []

    def usual_home(self, environ: Mapping[str, str]) -> str | None:
        """The home that the agent would choose by itself."""
        if self.home_variable and environ.get(self.home_variable):
            return os.path.normpath(os.path.join(environ[self.home_variable], self.home_name or ""))
        if self.default_home and environ.get("HOME"):
            return os.path.normpath(os.path.join(environ["HOME"], self.default_home))
        return None

    def home_environment(self, home: str | None, environ: Mapping[str, str]) -> dict[str, str]:
        """What points the agent at `home`: nothing, if it would go there anyway.

        Naming even the usual home has effects. Claude then looks elsewhere for `.claude.json`
        and for its keychain entry, and the agent's tools inherit the variable.
        """
        if not home or not self.home_variable or os.path.normpath(home) == self.usual_home(environ):
            return {}
        directory = self.files_directory(home)
        return {self.home_variable: os.path.dirname(directory) if self.home_name else directory}

    def login_file(self, home: str, environ: Mapping[str, str]) -> str | None:
        """The file that a login leaves behind, where the system has no keychain for it."""
        if self.login_file_name is None:
            return None
        return os.path.join(self.files_directory(home), self.login_file_name)

    def keychain_command(
        self, home: str, environ: Mapping[str, str], platform: str = sys.platform
    ) -> list[str]:
        """What prints the login, where the system keeps it."""
        return []

    def login_expiry(self, login: Json) -> float | None:
        """When the access token expires, if the login is one that can be renewed."""
        return None

    def staged_environment(self, home: str) -> dict[str, str]:
        """What an agent needs in order to keep all of its files in a staged home."""
        return {}

    def executables(self, program: str, platform: str) -> Sequence[str]:
        """Where `program` may lie below the package's `node_modules`, best first.

        `platform` is as npm names it, such as `linux-x64`, `darwin-arm64` or `linux-x64-musl`.
        """
        return (f".bin/{program}",)

    def forked_id(self, native_id: str, directory: str) -> str | None:
        """The id of the copy that `conversation_restore` makes for a fork, in that directory.

        Where there is one, it is loaded in place of a `session/fork`. The fork of such an agent
        would go on working in its parent's checkout.
        """
        if isinstance(self.storage, ExportedStorage):
            return self.storage.copy_id(native_id, directory)
        return None

    def modes(self, unconstrained: bool) -> Sequence[str]:
        """The session modes to run in, best first. The first one on offer is set."""
        return ()

    def restrictions(
        self, own_subagents: bool, read_only: bool, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        """The variables that take away the tools which a session may not have."""
        return {}

    def session_meta(self, wanted: SessionNeeds) -> Json:
        """For opening a conversation."""
        return {}

    def is_notice(self, chunk: Json) -> bool:
        """Whether an `agent_message_chunk` comes from the adapter rather than the model."""
        return False

    def recorded_end(self, home: str, native_id: str, since: float, said: str) -> Json | None:
        """What its own files say of a turn that it calls a success. None if that is yet to come."""
        return {}

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        """What went wrong, even if the agent called it a success."""
        error = report.error
        if error is None:
            return None
        code = count_at(error, "code") or 0
        failure = ProviderFailure.from_message(
            error_message(error),
            code=text_at(error, "data", self.error_code_key),
            http_status=code if 400 <= code <= 599 else None,
        )
        if value_at(error, "code") != _AUTHENTICATION_REQUIRED:
            return failure
        # The adapters for subscriptions say no more than this, whatever was refused.
        if self.renewal and report.credential not in _NO_SUBSCRIPTION:
            return failure._replace(kind="login")
        return failure.unless_known("authentication")

    def usage_notice(self, method: str, params: Json) -> Json | None:
        """What `usage` needs to see of a notification, if anything."""
        return None

    def counts(self, usage: object) -> dict[str, int] | None:
        """One report of tokens, for a turn or for one of its models, in the API's shape."""
        return token_counts(usage)

    def usage(self, report: AgentReport) -> Json | None:
        """The turn's token counts in the API's shape, if the agent gave any."""
        usage = value_at(report.result, "usage")
        counts = self.counts(usage)
        if counts is None:
            return None

        def declared(key: str) -> object:
            return value_at(usage, "_meta", key) or value_at(report.result, "_meta", key)

        scope = text_at(declared(_SCOPE_KEY)) or self.usage_scope
        # An agent that is cut off mid-request reports zeros for what it has in fact spent.
        cut_off = text_at(report.result, "stopReason") != "end_turn" and not counts["total_tokens"]
        if cut_off or scope not in ("turn", "last_request"):
            scope = "unspecified"
        details = self.details(declared(_DETAILS_KEY) or quota_details(report.result), scope)
        return {"scope": scope, **counts, **({"provider_details": details} if details else {})}

    def details(self, given: object, scope: str) -> Json:
        return provider_details(given, scope, self.counts)

    def files_directory(self, home: str) -> str:
        """An agent that insists on its home's name gets one inside a home of any other name."""
        home = os.path.normpath(home)
        if self.home_name is None or self.home_name == os.path.basename(home):
            return home
        return os.path.join(home, self.home_name)


def error_message(error: object) -> str:
    """All that a JSON-RPC error says. The SDKs put the cause after "Internal error", or in data."""
    summary = (text_at(error, "message") or "").removeprefix("Internal error: ")
    detail = (
        text_at(error, "data", "message")
        or text_at(error, "data", "details")
        or text_at(error, "data")
    )
    if detail is None or detail in summary:
        return summary or "the agent reported an error without a message"
    return detail if summary in ("", "Internal error") else f"{summary}: {detail}"
