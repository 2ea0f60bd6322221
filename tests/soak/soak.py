"""Records thousands of short periods, and fails unless offcpu's use of the host stays flat."""

import argparse
import contextlib
import itertools
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PERIOD_S = 0.1
KEPT_PERIODS = 30
LOOK_S = 0.25
# Until then --keep has nothing to delete, and symbols are still being read.
WARM_UP_S = 8
# How much a measure may rise from one tenth to the next, for each period of a tenth.
SLACK = {"heap KiB": 1, "resident KiB": 2, "descriptors": 0.005, "disk KiB": 0.5}
# With fewer, the slack is less than the measures' noise.
MIN_PERIODS = 2000


def sizes(paths):
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            yield path.stat()


def look(pid, folder):
    """Resident memory is what is private to offcpu. Disk includes its nameless temporary files."""
    status = Path(f"/proc/{pid}/status").read_text()
    memory = sum(map(int, re.findall(r"^(?:RssAnon|VmSwap):\s+(\d+)", status, re.MULTILINE)))
    held = list(sizes(Path(f"/proc/{pid}/fd").iterdir()))
    files = [*sizes(folder.iterdir()), *(file for file in held if not file.st_nlink)]
    heap = int.from_bytes(folder.with_name("heap").read_bytes(), sys.byteorder) // 1024
    return heap, memory, len(held), sum(file.st_size for file in files) // 1024


def watch(recorder, folder, seconds):
    looks = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(LOOK_S)
        if recorder.poll() is not None:
            sys.exit(f"offcpu ended early, with status {recorder.returncode}")
        looks.append(look(recorder.pid, folder))
    return looks


def growth(looks, periods):
    """Prints the floor of each tenth, and yields a complaint for each measure that keeps rising.

    Queues swell with the machine's load and drain again, which leaves the floor alone. A table that
    is loaded on first use lifts the floor once. A leak lifts it in every tenth, and so
    also in the second half, when the caches of names and unwind rules have mostly filled.
    """
    for (name, slack), values in zip(SLACK.items(), zip(*looks, strict=True), strict=True):
        size = len(values) // 10
        floors = [min(values[i * size : (i + 1) * size]) for i in range(10)]
        rises = [later - earlier for earlier, later in itertools.pairwise(floors[4:])]
        rate = statistics.median(rises) / (periods / 10)
        print(f"{name:12}", *(f"{floor:6}" for floor in floors), f"{rate:+7.3f} a period")
        if rate > slack:
            yield f"{name} grew by {rate:.3f} a period, from {floors[0]} to {floors[-1]}"


def shortfalls(folder, log, periods):
    """A run that stays flat by doing nothing proves nothing."""
    written = log.count("offcpu: wrote ")
    print(f"{written} periods were written")
    if written < 0.9 * periods:
        yield f"only {written} of {periods} periods were written"
    stacks = "".join(path.read_text() for path in folder.glob("*.folded"))
    for name in ("plugin_waits", "generated_", "run_generated (turnover.py)"):
        if name not in stacks:
            yield f"the last periods have no frame called {name}"


@contextlib.contextmanager
def running(*argv, **how):
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, **how) as process:
        try:
            yield process
        finally:
            process.terminate()


def soak(build, periods, work):
    folder, log = work / "periods", work / "log"
    folder.mkdir()
    service = (Path(__file__).resolve().with_name("turnover.py"), build / "tests/soak/plugin.so")
    options = (
        *(f"--every={PERIOD_S}", f"--keep={KEPT_PERIODS * PERIOD_S}s"),
        *(f"--output={folder}/soak.{ending}" for ending in ("data", "folded", "pb.gz")),
    )
    gauge = {"LD_PRELOAD": str(build / "tests/soak/gauge.so"), "HEAP_GAUGE": str(work / "heap")}
    offcpu = (build / "offcpu", *options)
    with (
        log.open("w") as stderr,
        running(sys.executable, *service, cwd=work) as target,
        running(*offcpu, f"--pid={target.pid}", stderr=stderr, env=os.environ | gauge) as recorder,
    ):
        time.sleep(WARM_UP_S)
        looks = watch(recorder, folder, periods * PERIOD_S)
    if recorder.returncode:
        yield f"offcpu exited with status {recorder.returncode}"
    yield from growth(looks, periods)
    yield from shortfalls(folder, log.read_text(), periods)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--periods", type=int, default=6000)
    arguments = parser.parse_args()
    if arguments.periods < MIN_PERIODS:
        parser.error(f"it takes at least {MIN_PERIODS} periods to tell growth from noise")
    with tempfile.TemporaryDirectory(prefix="offcpu-soak-") as work:
        complaints = list(soak(arguments.build.resolve(), arguments.periods, Path(work)))
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main()
