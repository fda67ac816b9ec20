from hypothesis import given
from hypothesis import strategies as st

from mjolnir.model.bisecting import last_passing, next_to_check


def search(states):
    passed = {}
    while (number := next_to_check(len(states), passed)) is not None:
        assert number not in passed
        passed[number] = states[number]
    return last_passing(passed), len(passed)


@given(st.lists(st.booleans(), min_size=1, max_size=40))
def test_it_ends_at_a_pass_that_a_failure_follows_whenever_there_is_one(states):
    good, _ = search(states)
    if states[-1] or not any(states):
        assert good == (len(states) - 1 if states[-1] else None)
    else:
        assert (states[good], states[good + 1]) == (True, False)


def test_five_hundred_turns_take_under_twenty_checks():
    for first_bad in range(1, 500):
        good, checks = search([number < first_bad for number in range(500)])
        assert (good, checks < 20) == (first_bad - 1, True)
