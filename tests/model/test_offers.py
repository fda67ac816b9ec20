import pytest

from mjolnir.model.offers import Candidate, RemainingQuota, best_profile

HOUR = 3600


def subscription(name, *windows):
    return Candidate(
        name, False, [RemainingQuota(left, resets * HOUR, 5 * HOUR) for left, resets in windows]
    )


PRICED = Candidate("priced", True)


@pytest.mark.parametrize(
    ("candidates", "best"),
    [
        # Little is left, but it is about to reset.
        ([subscription("slow", (0.6, 5)), subscription("soon", (0.2, 0.5))], "soon"),
        ([subscription("tight", (0.9, 1), (0.1, 4)), subscription("even", (0.5, 4))], "even"),
        ([subscription("behind", (0.1, 4)), subscription("unknown")], "unknown"),
        ([PRICED, subscription("nearly spent", (0.01, 5))], "nearly spent"),
        ([subscription("spent", (0, 2)), PRICED], "priced"),
        ([PRICED, subscription("since reset", (0, -1))], "since reset"),
        ([subscription("first"), subscription("default")], "default"),
    ],
)
def test_profiles_are_ranked_by_quota_paced_against_its_reset(candidates, best):
    assert best_profile(candidates, "default") == best
