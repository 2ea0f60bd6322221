"""Records thousands of short periods, and fails unless offcpu's use of the host stays flat."""

import argparse
import contextlib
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
# How far a tenth's median may lie above that of the first: a share of it, and an amount.
SLACK = {"memory KiB": (0.05, 256), "descriptors": (0, 4), "disk KiB": (0.15, 64)}


def sizes(paths):
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            yield path.stat()


def look(pid, folder):
    """Memory is what is private to offcpu. Disk includes its nameless temporary files."""
    status = Path(f"/proc/{pid}/status").read_text()
    memory = sum(map(int, re.findall(r"^(?:RssAnon|VmSwap):\s+(\d+)", status, re.MULTILINE)))
    held = list(sizes(Path(f"/proc/{pid}/fd").iterdir()))
    files = [*sizes(folder.iterdir()), *(file for file in held if not file.st_nlink)]
    return memory, len(held), sum(file.st_size for file in files) // 1024


def watch(recorder, folder, seconds):
    looks = []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(LOOK_S)
        if recorder.poll() is not None:
            sys.exit(f"offcpu ended early, with status {recorder.returncode}")
        looks.append(look(recorder.pid, folder))
    return looks


def growth(looks):
    """Prints the median of each tenth, and yields a complaint for each measure that grew."""
    for (name, (share, amount)), values in zip(
        SLACK.items(), zip(*looks, strict=True), strict=True
    ):
        size = len(values) // 10
        tenths = [statistics.median_low(values[i * size : (i + 1) * size]) for i in range(10)]
        print(f"{name:12}", *(f"{tenth:6}" for tenth in tenths))
        if max(tenths) > tenths[0] * (1 + share) + amount:
            yield f"{name} grew from {tenths[0]} to {max(tenths)}"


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
    with (
        log.open("w") as stderr,
        running(sys.executable, *service, cwd=work) as target,
        running(build / "offcpu", f"--pid={target.pid}", *options, stderr=stderr) as recorder,
    ):
        watch(recorder, folder, WARM_UP_S)
        looks = watch(recorder, folder, periods * PERIOD_S)
    if recorder.returncode:
        yield f"offcpu exited with status {recorder.returncode}"
    yield from growth(looks)
    yield from shortfalls(folder, log.read_text(), periods)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--periods", type=int, default=6000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="offcpu-soak-") as work:
        complaints = list(soak(arguments.build.resolve(), arguments.periods, Path(work)))
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main()
