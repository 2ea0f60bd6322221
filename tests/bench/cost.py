"""What offcpu costs, beside no profiler and its peers. Usage: cost.py BUILD [PART...]"""

import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "e2e"))

from profilers import (  # noqa: E402
    OFFCPUTIME,
    QUIET,
    cpu_ns,
    perf_has_off_cpu,
    resident_mb,
    running,
    spread,
    start_offcpu,
    start_peer,
)

from support import Lab  # noqa: E402
from support.servers import Postgres, Redis  # noqa: E402

ROUNDS = 7
THROUGHPUT_ROUNDS = 21
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}


def play_ns(player, profiler):
    """Half a second or so of switches, with the profiler's own CPU time added."""
    before_ns = cpu_ns(profiler)
    player.stdin.write(b"\n")
    each_ns, switches = map(int, player.stdout.readline().split())
    return each_ns + (cpu_ns(profiler) - before_ns) / switches


def switch_ns(player, profiler):
    """The kernel's hooks for per-thread events stay on for a second after they are closed."""
    return min([play_ns(player, profiler) for _ in range(7)][3:])


def launched_ns(lab, program):
    profiler = start_offcpu(lab, "--", program, **PIPES)
    cost = switch_ns(profiler, profiler)
    profiler.stdin.close()
    profiler.wait()
    return cost


def settled(profiler):
    """A sleeping target gives its first stack after a second or two, and symbols load then."""
    time.sleep(2.5)
    return profiler


def switches(lab):
    program = lab.build / "tests/bench/switcher"
    player, other = lab.spawn(program, **PIPES), lab.spawn("sleep", "1h")
    perf = ("perf", "record", "-o", "perf.data", "-p", player.pid)
    starters = {
        "none": lambda: None,
        "offcputime": lambda: start_peer(lab, OFFCPUTIME, "-p", player.pid),
        "offcpu, attached": lambda: start_offcpu(lab, "-p", player.pid),
        "offcpu --sampler thread": lambda: start_offcpu(lab, "-p", player.pid, "--sampler=thread"),
        "offcpu --threshold 0": lambda: start_offcpu(
            lab, "-p", player.pid, "--threshold=0", "-o", "all.json"
        ),
        "perf, DWARF": lambda: start_peer(lab, *perf, "-F", 199, "--call-graph", "dwarf"),
        "bystander of offcpu": lambda: settled(start_offcpu(lab, "-p", other.pid)),
        "bystander of offcputime": lambda: start_peer(lab, OFFCPUTIME, "-p", other.pid),
    }
    if perf_has_off_cpu(lab):
        starters["perf --off-cpu"] = lambda: start_peer(lab, *perf, "--off-cpu")
    else:
        print("This perf has no --off-cpu.")
    costs = defaultdict(list)
    for _ in range(ROUNDS):
        for name, start in starters.items():
            with running(start()) as profiler:
                costs[name].append(switch_ns(player, profiler))
        costs["offcpu, launched"].append(launched_ns(lab, program))

    # Noise only ever adds time, and comes in spells that outlast a round.
    lows = {name: statistics.quantiles(values, n=4)[0] for name, values in costs.items()}
    bare = lows["none"]
    print(f"A switch takes {bare:.0f} ns.\n{'':26}{'added ns':26}of offcputime's")
    for name, values in costs.items():
        added = f"{lows[name] - bare:.0f} ({min(values) - bare:.0f} to {max(values) - bare:.0f})"
        print(f"{name:26}{added:26}{(lows[name] - bare) / (lows['offcputime'] - bare):.2f}")


def compare_throughput(lab, name, server, load, pattern):
    def rate():
        output = subprocess.run([*map(str, load)], capture_output=True, text=True, check=True)
        return float(re.findall(pattern, output.stdout)[-1])

    ratios, noise, last = [], [], rate()
    for _ in range(THROUGHPUT_ROUNDS):
        with running(start_offcpu(lab, "-p", server.pid, "--tree")):
            # Symbols load, and the hooks of per-thread events go off.
            rate()
            rate()
            profiled = rate()
        bare = rate()
        ratios.append(2 * profiled / (last + bare))
        noise.append(bare / last)
        last = bare
    print(f"{name}: {spread(ratios, 3)} of bare; bare against bare {spread(noise, 3)}")


def throughput(lab):
    with Postgres(lab) as server:
        load = server.client("pgbench", "-S", "-c", 8, "-T", 1)
        compare_throughput(lab, "pgbench -S", server, load, r"tps = ([\d.]+)")
    with Redis(lab) as server:
        load = server.benchmark("-t", "get", "-n", 75_000)
        compare_throughput(lab, "redis-benchmark", server, load, r"([\d.]+) requests per")


def latency(lab):
    target, starts = lab.spawn("sleep", "1h"), []
    for _ in range(ROUNDS):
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


def memory(lab):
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


def accuracy(lab):
    """Both profiles are of one run, so they differ only by sampling."""
    with Postgres(lab) as server:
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
    errors = [abs(shares[0][stack] - shares[1][stack]) for stack in shares[0] | shares[1]]
    print(
        f"Sampled against exact, 5 s of pgbench: {50 * sum(errors):.1f}% of the waiting is on"
        f" another stack; no stack is off by over {100 * max(errors):.1f} points"
    )


if __name__ == "__main__":
    for part in (switches, throughput, latency, memory, accuracy):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with (
                tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
                Lab(Path(sys.argv[1]).resolve(), Path(folder)) as lab,
            ):
                part(lab)
