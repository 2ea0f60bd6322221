"""How long offcpu takes to start and stop, its memory, and what sampling costs in accuracy."""

import signal
import sys
import time
from collections import Counter

from profilers import QUIET, resident_mb, running, spread, start_offcpu

from support.servers import Postgres

STARTS = 11
COMPARISONS = 9


def latency(lab, _):
    target, starts = lab.spawn("sleep", "1h"), []
    for _ in range(STARTS):
        began = time.monotonic()
        with running(start_offcpu(lab, "-p", target.pid)):
            starts.append(1000 * (time.monotonic() - began))
    print(f"Start to recording: {spread(starts)} ms")
    with Postgres(lab) as server:
        profiler = start_offcpu(lab, "-p", server.pid, "--tree")
        lab.spawn(*server.client("pgbench", "-c", 8, "-T", 30), **QUIET).wait()
        began = time.monotonic()
        profiler.send_signal(signal.SIGINT)
        profiler.wait()
        print(f"Stop to exit, after 30 s of pgbench: {1000 * (time.monotonic() - began):.0f} ms")


def memory(lab, _):
    script = (
        "import threading, time\n"
        "def tick():\n    while True: time.sleep(0.005)\n"
        "for _ in range(99): threading.Thread(target=tick).start()"
    )
    target = lab.spawn(sys.executable, "-c", script)
    with running(start_offcpu(lab, "-p", target.pid)) as profiler:
        began = time.monotonic()
        for seconds in (3, 30):
            time.sleep(began + seconds - time.monotonic())
            print(f"Memory, 100 threads, after {seconds} s: {resident_mb(profiler):.1f} MB")


def sampling_errors(lab, server):
    """Each stack's error, in points. Both profiles are of one run, so only sampling differs."""
    runs = (("sampled.folded",), ("exact.folded", "--threshold=0", "--buffer-size=64M"))
    load = lab.spawn(*server.client("pgbench", "-c", 8, "-T", 7), **QUIET)
    common = ("-p", server.pid, "--tree", "-d", 5, "--state=off", "--hide-idle", "-o")
    time.sleep(0.5)
    for process in [*(lab.spawn(lab.binary, *common, *run, **QUIET) for run in runs), load]:
        process.wait()
    shares = []
    for name, *_ in runs:
        rows = (line.rpartition(" ") for line in (lab.folder / name).read_text().splitlines())
        weights = Counter({stack: int(weight) for stack, _, weight in rows})
        shares.append(Counter({stack: w / weights.total() for stack, w in weights.items()}))
    return [100 * abs(shares[0][stack] - shares[1][stack]) for stack in shares[0] | shares[1]]


def accuracy(lab, _):
    with Postgres(lab) as server:
        runs = [sampling_errors(lab, server) for _ in range(COMPARISONS)]
    misplaced, worst = spread([sum(run) / 2 for run in runs], 1), max(map(max, runs))
    print(
        f"Sampled against exact, 5 s of pgbench: {misplaced}% of the waiting is on another stack;"
        f" no stack is off by over {worst:.1f} points"
    )
