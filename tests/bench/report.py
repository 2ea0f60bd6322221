"""Times `offcpu report` on synthetic recordings of one and ten million samples."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = {1_000_000: 3, 10_000_000: 1}
ENDINGS = ("html", "folded", "pb.gz")


def measure(*argv):
    """Wall seconds and peak megabytes."""
    began = time.monotonic()
    process = subprocess.Popen(argv, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, argv
    return time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6


def main(build):
    print(f"{'samples':>10} {'file MB':>8} {'output':>8} {'seconds':>8} {'peak MB':>8}")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        recording = Path(folder, "run.data")
        for samples, rounds in ROUNDS.items():
            subprocess.run([build / "tests/bench/synthesize", str(samples), recording], check=True)
            for ending in ENDINGS:
                argv = (build / "offcpu", "report", recording, "-o", f"{folder}/out.{ending}")
                seconds, megabytes = zip(*(measure(*argv) for _ in range(rounds)), strict=True)
                print(
                    f"{samples:>10,} {recording.stat().st_size / 1e6:>8.0f} {ending:>8}"
                    f" {statistics.median(seconds):>8.2f} {max(megabytes):>8.0f}"
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
