"""Replace each of Mjolnir's dependencies with the oldest version that it declares."""

import subprocess
import sys
from importlib.metadata import requires


def main() -> None:
    declared = [each for each in requires("mjolnir") or () if "extra ==" not in each]
    oldest = [each.replace(">=", "==") for each in declared]
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *oldest], check=True)


if __name__ == "__main__":
    main()
