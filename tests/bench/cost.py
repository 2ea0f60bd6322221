"""What offcpu costs, beside no profiler and its peer."""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "e2e"))

from footprint import accuracy, latency, memory  # noqa: E402
from runtimes import runtimes  # noqa: E402
from services import parts, services, switches  # noqa: E402

from support import Lab  # noqa: E402

EVERY = (switches, services, parts, runtimes, latency, memory, accuracy)
PARTS = {part.__name__: part for part in EVERY}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    if options.rounds < 100:
        parser.error("the intervals need at least 100 rounds")
    for name in options.parts or PARTS:
        with (
            tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
            Lab(options.build.resolve(), Path(folder)) as lab,
        ):
            PARTS[name](lab, options.rounds)


if __name__ == "__main__":
    main()
