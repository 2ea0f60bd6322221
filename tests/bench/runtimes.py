"""The throughput that a Python, Java, Node or Go program keeps while offcpu is attached.

A program takes WORKERS WORK PAUSE_MS. In each turn a worker goes 20 calls deep, formats WORK
numbers and pauses. For each line of input, the program prints how many turns have been taken.
"""

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "e2e"))

from profilers import cpu_ns, running, start_offcpu  # noqa: E402

from support import Lab  # noqa: E402
from support.toolchains import SUFFIXES, prepare  # noqa: E402

STEM = Path(__file__).resolve().parent / "programs/turns"
LOADS = {"CPU-bound": (1, 1000, 0), "wait-bound": (8, 50, 1)}
TARGET = 0.98
COLUMNS = ("Program", "Throughput kept", f"Target {TARGET}", "Bare against bare", "offcpu's CPU")
WARM_UP_S = 3
WINDOW_S = 1
# Symbols load, and the hooks of per-thread events go off.
SETTLE_S = 1.5


def rate(program):
    def read():
        program.stdin.write(b"\n")
        return int(program.stdout.readline()), time.monotonic()

    before, began = read()
    time.sleep(WINDOW_S)
    after, ended = read()
    return (after - before) / (ended - began)


def median_interval(values):
    """Holds the true median with at least 95% confidence. None if there are too few values."""
    count, outside = len(values), 0
    while sum(math.comb(count, below) for below in range(outside + 1)) <= 0.025 * 2**count:
        outside += 1
    return (sorted(values)[outside - 1], sorted(values)[-outside]) if outside else None


def describe(ratios):
    interval = median_interval(ratios)
    bounds = "{:.3f} to {:.3f}".format(*interval) if interval else "too few rounds"
    return f"{statistics.median(ratios):.3f} ({bounds})"


def verdict(ratios):
    low, high = median_interval(ratios) or (0, math.inf)
    return "met" if low >= TARGET else "missed" if high < TARGET else "undecided"


def compare(lab, command, rounds):
    """Each profiled window is set against the bare ones on either side of it."""
    program = lab.spawn(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    time.sleep(WARM_UP_S)
    kept, noise, own_cpu, last = [], [], [], rate(program)
    for _ in range(rounds):
        with running(start_offcpu(lab, "-p", program.pid)) as profiler:
            time.sleep(SETTLE_S)
            before_ns = cpu_ns(profiler)
            profiled = rate(program)
            own_cpu.append((cpu_ns(profiler) - before_ns) / 1e9 / WINDOW_S)
        assert profiler.returncode == 0, profiler.stderr.read()
        bare = rate(program)
        kept.append(2 * profiled / (last + bare))
        noise.append(bare / last)
        last = bare
    program.stdin.close()
    program.wait()
    return describe(kept), verdict(kept), describe(noise), f"{statistics.median(own_cpu):.1%}"


def print_row(*cells):
    widths = (18, 22, 11, 22, 12)
    print("|", *(f"{cell:{width}} |" for cell, width in zip(cells, widths, strict=True)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("runtimes", nargs="*", metavar="RUNTIME", help=", ".join(SUFFIXES))
    options = parser.parse_args()
    if unknown := set(options.runtimes) - set(SUFFIXES):
        parser.error(f"no such runtime: {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        Lab(options.build.resolve(), Path(folder)) as lab,
    ):
        commands = {name: prepare(lab, name, STEM) for name in options.runtimes or SUFFIXES}
        print_row(*COLUMNS)
        print_row(*["---"] * len(COLUMNS))
        for runtime, command in commands.items():
            for name, load in LOADS.items():
                print_row(f"{runtime}, {name}", *compare(lab, [*command, *load], options.rounds))


if __name__ == "__main__":
    main()
