import pytest

from mjolnir.harnesses.base import ProviderFailure
from mjolnir.worker.outcome import Answer, judge, unsuccessful

INTERRUPTED = unsuccessful("cancelled", "requested_cancellation", "Interrupted.")


@pytest.mark.parametrize(
    ("answer", "kind", "reason"),
    [
        (Answer("end_turn"), "completed", None),
        (Answer("End-Turn"), "completed", None),
        (Answer("awaiting_input"), "input_required", None),
        (Answer("canceled"), "cancelled", "requested_cancellation"),
        (Answer("QuotaLimit"), "failed", "quota_limit"),
        (Answer("max_tokens"), "failed", "unrecognized_stop_reason"),
        (Answer("refusal"), "failed", "unrecognized_stop_reason"),
        (Answer(None), "failed", "unrecognized_stop_reason"),
        (Answer("end_turn", had_output=False), "failed", "provider_failure"),
        (Answer("end_turn", had_output=False, slash_command=True), "completed", None),
        (Answer("end_turn", ProviderFailure("quota", "spent")), "failed", "quota_limit"),
        (Answer("end_turn", ProviderFailure("transient", "529")), "failed", "provider_failure"),
        (Answer("end_turn", cut_short=INTERRUPTED), "cancelled", "requested_cancellation"),
        (
            Answer(None, ProviderFailure("other", "aborted"), INTERRUPTED),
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
