import pytest

from mjolnir.harnesses.base import ProviderFailure
from mjolnir.protocol.outcomes import unsuccessful
from mjolnir.worker.turns.outcome import TurnAnswer, judge

INTERRUPTED = unsuccessful("cancelled", "requested_cancellation", "Interrupted.")


@pytest.mark.parametrize(
    ("answer", "kind", "reason"),
    [
        (TurnAnswer("end_turn"), "completed", None),
        (TurnAnswer("End-Turn"), "completed", None),
        (TurnAnswer("awaiting_input"), "input_required", None),
        (TurnAnswer("canceled"), "cancelled", "requested_cancellation"),
        (TurnAnswer("QuotaLimit"), "failed", "quota_limit"),
        (TurnAnswer("max_tokens"), "failed", "unrecognized_stop_reason"),
        (TurnAnswer("refusal"), "failed", "unrecognized_stop_reason"),
        (TurnAnswer(None), "failed", "unrecognized_stop_reason"),
        (TurnAnswer("end_turn", had_output=False), "failed", "provider_failure"),
        (TurnAnswer("end_turn", had_output=False, slash_command=True), "completed", None),
        (TurnAnswer("end_turn", ProviderFailure("quota", "spent")), "failed", "quota_limit"),
        (TurnAnswer("end_turn", ProviderFailure("transient", "529")), "failed", "provider_failure"),
        (TurnAnswer("end_turn", cut_short=INTERRUPTED), "cancelled", "requested_cancellation"),
        (
            TurnAnswer(None, ProviderFailure("other", "aborted"), INTERRUPTED),
            "cancelled",
            "requested_cancellation",
        ),
    ],
)
def test_the_evidence_decides_the_outcome(answer, kind, reason):
    outcome = judge(answer)
    assert (outcome["kind"], outcome.get("reason")) == (kind, reason)
    assert outcome.get("stop_reason") == answer.stop_reason
    assert ("message" in outcome) == (reason is not None)
