"""Which sessions are reviewed, and by whom. Pure."""

from mjolnir.config import Config
from mjolnir.delegation.policy import TOOL_KINDS
from mjolnir.model.options import ModelSelection, SessionOptions

REVIEWER = "reviewer"


def reviewers(config: Config, options: SessionOptions) -> tuple[ModelSelection, ...]:
    configured = tuple(ModelSelection(each.model, each.effort) for each in config.review.reviewers)
    return (options.review.reviewers if options.review else ()) or configured


def why_off(config: Config, kind: str, options: SessionOptions) -> str | None:
    if options.review and options.review.mode == "off":
        return "this session was created with review off"
    if kind not in TOOL_KINDS:
        return f"push review needs an agent of kind {', '.join(TOOL_KINDS)}, not {kind}"
    if not reviewers(config, options):
        return (
            "no reviewer is chosen: set `reviewers` under [review] in config.toml, "
            "or create the session with --reviewer"
        )
    return None
