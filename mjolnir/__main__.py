"""`mj`, and `python -m mjolnir`. An agent waits for each hook, so those import almost nothing."""

import gc
import sys

# Importing `typing` would slow every hook.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from mjolnir.cli.app import App
    from mjolnir.cli.commands.dashboard import Opening


def main() -> None:
    match sys.argv[1:]:
        case ["hook-post", receiver, "--socket", socket]:
            from mjolnir.cli.hook import forward

            forward(receiver, socket)
        case _:
            _run_mj()


def _run_mj() -> None:
    """Searching for garbage, as it imports and as it exits, would be a fifth of most commands."""
    gc.set_threshold(100_000)
    from mjolnir.cli.main import main as mj

    try:
        mj(_run_dashboard)
    finally:
        gc.freeze()


def _run_dashboard(app: "App", opening: "Opening") -> None:
    """Textual is imported only once the dashboard is certain to open."""
    from mjolnir.dashboard.main import run

    run(app, opening)


if __name__ == "__main__":
    main()
