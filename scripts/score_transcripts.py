"""Compares what the monitor reads from recorded transcripts with what is expected of them.

    python scripts/score_transcripts.py CORPUS [ADAPTER...]

Each CORPUS/<adapter>/<case>/ holds `home/`, laid out as the agent writes it, and `expected.json`
with `adapter`, `session_id`, `transcript` (under the home), `final_state`, `metrics`, and perhaps
`children` of the same shape.
"""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, AgentHome, TranscriptFile
from mjolnir.monitor.reading import Reading, fold, metrics_of, state_of

# Their recordings count cache reads as input, and not as cache reads.
CACHE_READS_AS_INPUT = ("codex", "copilot")


class NoPrices:
    def cost(self, model: str, tokens: Tokens) -> None:
        return None

    def context_window(self, model: str) -> None:
        return None


def transcripts_in(adapter: Adapter, home: Path) -> dict[str, TranscriptFile]:
    return {
        transcript.session_id: transcript
        for root in adapter.roots(AgentHome(str(home), {}))
        for path in Path(root).rglob("*")
        for transcript in adapter.transcripts_at(root, str(path))
    }


def read_whole(adapter: Adapter, transcript: TranscriptFile) -> Reading:
    reading, cursor, has_more = Reading(), {}, True
    while has_more:
        batch = adapter.read(transcript, cursor)
        reading = fold(reading, batch.events, transcript.modified, NoPrices())
        cursor, has_more = batch.cursor, batch.has_more
    return reading


def matches(found: Any, wanted: Any) -> bool:
    """An object may have more keys than are expected."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(matches(found.get(key), value) for key, value in wanted.items())
    if isinstance(wanted, list) and isinstance(found, list):
        return len(found) == len(wanted) and all(map(matches, found, wanted))
    return found == wanted


def differences(
    adapter: Adapter, found: dict[str, TranscriptFile], expected: dict, parent_id: str | None = None
) -> Iterator[str]:
    transcript = found.get(expected["session_id"])
    if transcript is None:
        yield f"no session {expected['session_id']} among {sorted(found)}"
        return
    reading = read_whole(adapter, transcript)
    ours = metrics_of(reading, transcript.modified, NoPrices())
    ours["state"] = state_of(reading, transcript.modified)
    wanted = {"state": expected["final_state"], **expected["metrics"]}
    if adapter.name in CACHE_READS_AS_INPUT:
        ours["cum_input_tokens"] += ours["cum_cache_read_tokens"]
    if parent_id:
        ours["parent"], wanted["parent"] = transcript.parent_id, parent_id
    for key, value in wanted.items():
        if not matches(ours.get(key), value):
            yield f"{key} is {ours.get(key)!r}, not {value!r}"
    for child in expected.get("children", ()):
        for difference in differences(adapter, found, child, transcript.session_id):
            yield f"{child['session_id']}: {difference}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("adapters", nargs="*")
    arguments = parser.parse_args()
    cases, matched = Counter(), Counter()
    for path in sorted(arguments.corpus.resolve().glob("*/*/expected.json")):
        expected = json.loads(path.read_bytes())
        name = expected["adapter"]
        if arguments.adapters and name not in arguments.adapters:
            continue
        faults = ["there is no such adapter"]
        if adapter := ADAPTERS.get(name):
            found = transcripts_in(adapter, path.parent / "home")
            faults = list(differences(adapter, found, expected))
        for fault in faults:
            print(f"{name}/{path.parent.name}: {fault}")
        cases[name] += 1
        matched[name] += not faults
    if not cases:
        parser.error(f"{arguments.corpus} holds no <adapter>/<case>/expected.json")
    for name, count in cases.items():
        print(f"{name:14} {matched[name]:4} of {count}")
    print(f"{'all':14} {matched.total():4} of {cases.total()}")
    return matched != cases


if __name__ == "__main__":
    sys.exit(main())
