"""`mj`, and `python -m mjolnir`. An agent waits for each hook, so those import almost nothing."""

import sys


def main() -> None:
    match sys.argv[1:]:
        case ["hook-post", receiver, "--socket", socket]:
            from mjolnir.cli.hook import forward

            forward(receiver, socket)
        case _:
            from mjolnir.cli.main import main as mj

            mj()


if __name__ == "__main__":
    main()
