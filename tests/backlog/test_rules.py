"""The backlog's pure rules: times, spare quota, the plan, and checklists."""

from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from attrs import evolve

from mjolnir.backlog.planning import Situation, plan, require_no_cycle
from mjolnir.backlog.reporting import quota_used
from mjolnir.backlog.times import moment_ms, next_run_ms
from mjolnir.cli.files.checklists import unticked_items
from mjolnir.config.environment import Sources
from mjolnir.config.parsing import parse_config
from mjolnir.locations import Locations
from mjolnir.model.errors import Invalid
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.model.task import Task, TaskRun, TaskSpec

OSLO, HOUR, NOW = "Europe/Oslo", 3600, 1_800_000_000
NOWHERE = Locations.find({"HOME": "/nowhere"})
PROFILES = "".join(
    f'[profiles.{name}]\nkind = "claude"\nhome = "/{name}"\nreserve_percent = 20\n' for name in "ab"
)


def at(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def days_of_runs(line, start, count):
    moment, found = at(start), []
    for _ in range(count):
        moment = next_run_ms(line, OSLO, moment)
        found.append(datetime.fromtimestamp(moment / 1000, ZoneInfo(OSLO)))
    return found


@pytest.mark.parametrize("start", ["2027-03-26T12:00+01:00", "2027-10-29T12:00+02:00"])
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_run(start):
    runs = days_of_runs("30 2 * * *", start, 4)
    assert [(b.date() - a.date()).days for a, b in pairwise(runs)] == [1, 1, 1]


def test_a_run_that_is_late_into_the_repeated_hour_is_not_run_again():
    late = at("2027-10-31T02:10+01:00")
    assert next_run_ms("30 2 * * *", OSLO, late) == at("2027-11-01T02:30+01:00")


@pytest.mark.parametrize("line", ["", "daily", "61 * * * *", "0 0 30 2 *", "* * * *"])
def test_a_bad_cron_line_is_named(line):
    with pytest.raises(Invalid, match="cron line"):
        next_run_ms(line, OSLO, NOW * 1000)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("02:30", "2027-01-16T02:30+01:00"),
        (" 11PM", "2027-01-15T23:00+01:00"),
        ("12:15 am", "2027-01-16T00:15+01:00"),
        ("2027-07-01 08:00", "2027-07-01T08:00+02:00"),
        ("2027-07-01T08:00:00Z", "2027-07-01T08:00+00:00"),
    ],
)
def test_a_time_is_read_in_the_persons_zone(typed, meant):
    assert moment_ms(typed, OSLO, at("2027-01-15T20:00+01:00")) == at(meant)


@pytest.mark.parametrize("typed", ["soon", "25:00", "13pm", "7", "2020-01-01 00:00"])
def test_a_time_that_is_none_or_has_passed_is_refused(typed):
    with pytest.raises(Invalid):
        moment_ms(typed, OSLO, NOW * 1000)


def task(name, state="queued", profiles="a", **settings):
    spec = TaskSpec(name, "/p", "main", "w", tuple(profiles), "localhost", OSLO, **settings)
    return Task(name, ord(name[0]), spec, state, 0)


def planned(*tasks, toml="", concurrency=9, running=(), **used):
    """Each of `used` is a profile's percent of a five-hour window, and the hours to its reset."""
    readings = {
        name: Quota((QuotaWindow(percent, 300, NOW + int(hours * HOUR)),), NOW)
        for name, (percent, hours) in used.items()
    }
    config = parse_config(toml + PROFILES, NOWHERE, Sources({}, {}, ""), {}, "linux")
    now = Situation(
        config, concurrency, lambda p: readings.get(p.id), NOW * 1000, False, dict(running)
    )
    made = plan({each.id: each for each in tasks}, now)
    return {each.id: profile for each, profile in made.starts}, made.reasons


def test_a_limit_on_one_profile_lets_later_tasks_go_past():
    tasks = task("w", "running"), task("x"), task("y", profiles="ab"), task("z", profiles="b")
    toml = "[tasks]\nper_profile = { a = 1 }\n"
    starts, reasons = planned(*tasks, toml=toml, concurrency=2, running={"w": "a"})
    assert starts == {"y": "b"}
    assert reasons == {
        "x": "it is waiting for a free slot with a",
        "z": "it is waiting for a free slot",
    }


def test_spare_quota_is_what_the_forecast_leaves_above_the_reserve():
    spare = task("x", when="spare")
    assert planned(spare) == ({}, {"x": "there is no quota reading for the profile 'a'"})
    assert planned(spare, a=(50, 0.5))[0] == {"x": "a"}
    # At this pace the window would be full before it resets.
    assert "would not leave its reserve of 20%" in planned(spare, a=(50, 3))[1]["x"]
    many = [task(name, when="spare") for name in "stuvwxyz"]
    assert len(planned(*many, a=(60, 0.1))[0]) == 3


def test_quota_that_is_about_to_reset_goes_first_and_a_spent_profile_is_passed_over():
    assert planned(task("x", profiles="ab", when="spare"), a=(10, 3), b=(40, 0.5))[0] == {"x": "b"}
    assert planned(task("x", profiles="ab"), a=(100, 3))[0] == {"x": "b"}
    assert planned(task("x"), a=(100, 3))[0] == {}


def test_a_cycle_is_spelt_out():
    tasks = {
        each.id: each for each in (task("x"), task("y", after=("x",)), task("z", after=("y",)))
    }
    with pytest.raises(Invalid, match="x after z after y after x"):
        require_no_cycle(tasks, "x", ["z"])


def test_quota_that_two_tasks_used_at_once_is_counted_once():
    def ran(first, last):
        windows = (QuotaWindow(first, 300, NOW),), (QuotaWindow(last, 300, NOW),)
        return evolve(task("x"), run=TaskRun("s", "a", 0, *windows))

    [used] = quota_used([ran(10, 25), ran(12, 30)])
    assert used.percent == 20


def test_a_checklist_gives_its_open_items_with_what_is_under_them():
    text = (
        "# Parser\n- [x] Done\n  - [ ] Left over\n* [ ] Fix it,\n  in two lines\n\t- [ ] a part\n\n"
        "```\n- [ ] Code\n```\n<!--\n- [ ] Comment\n-->\n1. [ ] Add tests\n\n# Lexer\n"
        "+ [\u00a0] Add tests\n- [ ]\n- Plain\n"
    )
    assert unticked_items(text) == [
        "Left over",
        "Fix it,\nin two lines\n- [ ] a part",
        "Parser: Add tests",
        "Lexer: Add tests",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "-\xa0[\xa0]\xa0Fix\n\xa0\xa0- it\n",
        "-[ ] Fix\n  - it\n-[x] Done\n",
        "\x1b[31m- [ ] Fix\x1b[0m\n  - it\n",
    ],
)
def test_an_item_that_was_pasted_or_loosely_typed_is_not_passed_over(text):
    assert unticked_items(text) == ["Fix\n- it"]


def test_a_failed_launch_is_tried_again_even_if_the_clock_is_set_back():
    soon = evolve(task("x"), failed_launches=1, due_ms=(NOW + 2) * 1000)
    later = evolve(soon, due_ms=(NOW + HOUR) * 1000)
    assert (list(planned(soon)[0]), list(planned(later)[0])) == ([], ["x"])
    assert not planned(evolve(later, failed_launches=0))[0]
