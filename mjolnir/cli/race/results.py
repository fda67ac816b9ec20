"""A race's results, as a table or as JSON."""

from collections.abc import Sequence

from mjolnir.cli.app import SHORT_ID, App
from mjolnir.cli.display.output import counted, duration, note, one_line, print_table, say, warn
from mjolnir.cli.display.run_summary import print_commands
from mjolnir.cli.race.ranking import RaceEntry, common_measure
from mjolnir.protocol import Json

_QUOTED_LINES = 5
_WIDTH = 160


def results_as_json(ranking: Sequence[RaceEntry]) -> Json:
    return {
        "winner": ranking[0].session_id if ranking[0].can_win else None,
        "entries": [
            entry._asdict()
            | {"verdict": entry.verdict, "changes": entry.changes and entry.changes._asdict()}
            for entry in ranking
        ],
    }


def print_results(app: App, ranking: Sequence[RaceEntry]) -> None:
    print_table(
        ([rank, *_row(entry)] for rank, entry in enumerate(ranking, 1)),
        ["#", "SESSION", "AGENT", "RESULT", "COST", "DIFF", "TIME"],
    )
    for entry in ranking:
        if not entry.has_passed:
            _explain(entry)
    best, commands = ranking[0], {}
    if best.can_win:
        _announce(best, [entry for entry in ranking if entry.can_win])
        commands[app.command_line("diff", best.session_id)] = "read the changes"
        commands[app.command_line("apply", best.session_id)] = "take them into your checkout"
    else:
        say("\n✗ No winner: no entry made a change that passes the check", fg="red", bold=True)
    for entry in ranking[best.can_win :]:
        if entry.session_id is not None:
            commands[app.command_line("destroy", entry.session_id)] = f"discard {entry.agent}'s"
    print_commands(commands)


def _announce(winner: RaceEntry, rivals: Sequence[RaceEntry]) -> None:
    say(f"\n✓ Winner: {winner.agent} ({_short(winner)})", fg="green", bold=True)
    if len(rivals) > 1 and common_measure(rivals) != "dollars":
        basis = "tokens" if common_measure(rivals) else "the size of the diff"
        note(f"Not every agent that passed has a price, so they are ranked by {basis}.")
    if winner.outcome == "input_required":
        warn("Its agent ended with a question.")
    if winner.check_changed_files:
        warn("The check changed files that Git does not ignore, and `mj apply` takes those too.")


def _explain(entry: RaceEntry) -> None:
    why, output = entry.problem, ""
    if check := entry.check:
        ending = "timed out" if check.outcome == "timeout" else "exited with status {}"
        why, output = why or f"the check {ending.format(check.exit_status)}", check.output
    say(f"\n{_short(entry)} {entry.agent}: {why}")
    for line in output.strip().splitlines()[-_QUOTED_LINES:]:
        say(f"    {one_line(line, _WIDTH)}", dim=True)


def _row(entry: RaceEntry) -> list[str]:
    cost = "unknown" if entry.tokens is None else f"{entry.tokens:,} tokens"
    if entry.dollars is not None:
        cost = f"${entry.dollars:.{2 if entry.dollars >= 1 else 4}f}"
    diff = "-"
    if changes := entry.changes:
        diff = f"{counted(changes.files, 'file')} +{changes.added} -{changes.removed}"
    took = "-" if entry.elapsed_ms is None else duration(entry.elapsed_ms)
    return [_short(entry), entry.agent, entry.verdict, cost, diff, took]


def _short(entry: RaceEntry) -> str:
    return (entry.session_id or "-")[:SHORT_ID]
