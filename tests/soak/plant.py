"""Plant three faults, each in a scratch copy of the product, and show that the checker finds them.

python -m tests.soak.plant
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.soak import checker
from tests.soak.__main__ import CANNOT_RUN_HERE, ROOT


class Plant(NamedTuple):
    what: str
    file: str
    right: str
    wrong: str
    aim: str
    check: str


PLANTS = (
    Plant(
        "a turn whose worker was killed is called a success",
        "worker/session.py",
        'ending = unanswered("interrupted", "worker_restarted", message)',
        'ending = {**unanswered("interrupted", "", message), "outcome": {"kind": "completed"}}',
        "--activities=turn --kinds=kill_worker --aims=2",
        "wrong_outcomes",
    ),
    Plant(
        "a rewind whose job was killed is called a success",
        "sessions/lifecycle/rewind.py",
        "return await self._change(session, _start(operation), _point(operation))",
        "try: return await self._change(session, _start(operation), _point(operation))\n"
        "        except Exception: return {'notices': []}",
        "--activities=rewind --kinds=kill_job --aims=4",
        "changed_files",
    ),
    Plant(
        "work lands though its check has failed",
        "sessions/landing/lander.py",
        'if checked["outcome"] == "failed":',
        "if False:",
        "--activities=landing --kinds=kill_agent --aims=2",
        "wrong_landings",
    ),
)


def found_in_a_run(plant: Plant, scratch: Path) -> list[str]:
    file = shutil.copytree(ROOT / "mjolnir", scratch / "mjolnir") / plant.file
    source = file.read_text()
    assert source.count(plant.right) == 1, f"{plant.file} has changed"
    file.write_text(source.replace(plant.right, plant.wrong))
    options = f"--sessions=1 --targets=local --faults=0 {plant.aim}".split()
    where = ["--product", scratch, "--scratch", scratch / "run"]
    command = [sys.executable, "-m", "tests.soak", *options, *where]
    if subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL).returncode == CANNOT_RUN_HERE:
        sys.exit(CANNOT_RUN_HERE)
    return checker.findings(checker.Evidence.read(scratch / "run" / "records"))[plant.check]


def main() -> int:
    missed = 0
    for plant in PLANTS:
        with tempfile.TemporaryDirectory(prefix="mj-plant-") as scratch:
            cases = found_in_a_run(plant, Path(scratch))
        print(
            f"{'Caught' if cases else 'MISSED'}: {plant.what}", *cases[:1], sep="\n    ", flush=True
        )
        missed += not cases
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
