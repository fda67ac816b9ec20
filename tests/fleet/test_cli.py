import click
import pytest

from mjolnir.cli.options.budgets import read_dollars, read_tokens


@pytest.mark.parametrize(
    ("read", "typed", "value"),
    [
        (read_dollars, " $1,200.50", 1200.5),
        (read_dollars, ".5", 0.5),
        (read_tokens, "1.5M", 1_500_000),
        (read_tokens, "20,000", 20_000),
    ],
)
def test_a_limit_is_read_as_people_type_it(read, typed, value):
    assert read(typed) == value


@pytest.mark.parametrize("read", [read_dollars, read_tokens])
@pytest.mark.parametrize("typed", ["", "-1", "nan", "1e9", "1,50", "9" * 400])
def test_a_limit_that_could_be_misread_is_refused(read, typed):
    with pytest.raises(click.BadParameter, match="such as"):
        read(typed)
