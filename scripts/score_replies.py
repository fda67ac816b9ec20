"""Print the reply reader's precision and recall on one split of the labelled replies."""

import argparse
import json
from pathlib import Path
from typing import get_args

from mjolnir.replies import Reading, read_reply

LABELLED = Path(__file__).parent.parent / "tests" / "replies" / "labelled.jsonl"


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({part / whole:.0%})" if whole else "none"


def table_row(name: str, labels: tuple[str, ...], results: list[tuple[str, str]]) -> str:
    right = sum(read == label for label, read in results if label in labels)
    flagged = sum(read in labels for _, read in results)
    present = sum(label in labels for label, _ in results)
    return f"| {name} | {share(right, flagged)} | {share(right, present)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=["development", "held-out"])
    split = parser.parse_args().split
    rows = [json.loads(line) for line in LABELLED.read_bytes().splitlines()]
    rows = [row for row in rows if row["split"] == split]
    results = [(row["label"], read_reply(row["text"])) for row in rows]

    print(f"{len(rows)} replies\n\n| Reading | Precision | Recall |\n|---|---|---|")
    for label in get_args(Reading):
        print(table_row(f"`{label}`", (label,), results))
    print(table_row("All", get_args(Reading), results))

    # Whoever has seen a held-out error can no longer write rules without it.
    if split == "development":
        for row, (label, read) in zip(rows, results, strict=True):
            if read != label:
                print(f"{label} read as {read}: {row['text']!r}")


if __name__ == "__main__":
    main()
