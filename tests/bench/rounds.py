"""Sets profilers against no profiler, in rounds that are too short for the machine to drift.

Every profiler runs all along, behind a shutter (shutter.c). In a round each is let out for one
spell, which is compared with a bare spell straight after it. A pair of bare spells shows what noise
alone does.
"""

import math
import mmap
import random
import socket
import statistics
import subprocess
import time
from dataclasses import dataclass

from profilers import QUIET, cpu_ns

SPELL_S = 0.012
# Before each spell, for the caches to refill.
LEAD_S = 0.004
# After each pair, for offcpu to read what it has been sent.
TICK_S = 0.02
# The longest pause before a pair. Regular rounds could keep step with the load's timers.
JITTER_S = 0.02
# Symbols load, and the kernel's hooks for per-thread events go off.
SETTLE_S = 2.2
# Its own CPU time is read before the shutter first closes.
WATCH_S = 1.8
CONTROL = "No profiler"
# As in meter.c.
BUCKETS, BUCKETS_PER_DOUBLING = 1024, 32
# The share of rounds that is left out at each end, where the host took a CPU away.
TRIMMED = 0.1
POOLED = 10


class Shuttered:
    def __init__(self, lab, *argv):
        self.line, far = socket.socketpair()
        shutter = {"LD_PRELOAD": lab.build / "tests/bench/shutter.so", "SHUTTER_FD": far.fileno()}
        env = lab.env | {name: str(value) for name, value in shutter.items()}
        with far:
            self.process = lab.spawn(*argv, env=env, pass_fds=[far.fileno()], **QUIET)
        time.sleep(SETTLE_S)
        before_ns = cpu_ns(self.process)
        time.sleep(WATCH_S)
        self.own_cpu = (cpu_ns(self.process) - before_ns) / 1e9 / WATCH_S
        self.close()

    def tell(self, command):
        self.line.sendall(command)
        assert self.line.recv(1) == command, f"{self.process.args} has ended"

    def open(self):
        self.tell(b"1")

    def close(self):
        self.tell(b"0")

    def tick(self):
        self.line.sendall(b"t")
        time.sleep(TICK_S)

    def end(self):
        self.process.kill()
        self.process.wait()
        self.line.close()


def counter(lab, *argv):
    """Starts a program that prints a count for each line of input. Returns it, and its gauge."""
    program = lab.spawn(*argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def gauge():
        program.stdin.write(b"\n")
        return [int(program.stdout.readline())]

    return program, gauge


def metered(lab, *argv):
    """Starts a load generator under meter.c. Returns it, and the gauge of its histogram."""
    path = lab.folder / "meter"
    with path.open("w+b") as file:
        file.truncate(8 * BUCKETS)
        counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")
    env = lab.env | {"LD_PRELOAD": str(lab.build / "tests/bench/meter.so"), "METER": str(path)}
    return lab.spawn(*argv, env=env, **QUIET), counts.tolist


@dataclass
class Spell:
    counts: list
    seconds: float

    @property
    def rate(self):
        return max(sum(self.counts), 1) / self.seconds

    @property
    def p99_ns(self):
        above = sum(self.counts) / 100
        for bucket in reversed(range(BUCKETS)):
            if self.counts[bucket] > above:
                return 2 ** ((bucket + 1 - above / self.counts[bucket]) / BUCKETS_PER_DOUBLING)
            above -= self.counts[bucket]
        return 1e9 * self.seconds


@dataclass
class Trial:
    pairs: list  # of a profiled spell and a bare one
    own_cpu: float  # the profiler's, as a share of one CPU


def take_spell(gauge):
    time.sleep(LEAD_S)
    first, began = gauge(), time.monotonic()
    time.sleep(SPELL_S)
    last, seconds = gauge(), time.monotonic() - began
    return first, last, seconds


def take_pair(gauge, profiler):
    if profiler:
        profiler.open()
    profiled = take_spell(gauge)
    if profiler:
        profiler.close()
    bare = take_spell(gauge)
    if profiler:
        profiler.tick()
    return [
        Spell([end - start for start, end in zip(first, last, strict=True)], seconds)
        for first, last, seconds in (profiled, bare)
    ]


def play(lab, gauge, commands, count):
    """Returns the control's trial, and one under each command's name."""
    profilers = {name: Shuttered(lab, *argv) for name, argv in commands.items()}
    trials = {CONTROL: Trial([], 0)} | {name: Trial([], p.own_cpu) for name, p in profilers.items()}
    for _ in range(count):
        for name in random.sample(list(trials), len(trials)):
            time.sleep(random.uniform(0, JITTER_S))
            trials[name].pairs.append(take_pair(gauge, profilers.get(name)))
    for profiler in profilers.values():
        profiler.end()
    return trials


def estimate(values):
    """The trimmed mean, and its 95% interval from the winsorised variance."""
    ordered, cut = sorted(values), int(TRIMMED * len(values))
    kept = ordered[cut : len(ordered) - cut]
    spread = statistics.stdev([kept[0]] * cut + kept + [kept[-1]] * cut)
    # Student's t, to within 1% from 7 degrees of freedom on.
    t = 1.96 + 2.4 / (len(kept) - 2)
    middle, reach = statistics.fmean(kept), t * spread * math.sqrt(len(ordered)) / len(kept)
    return middle, middle - reach, middle + reach


def ratio(pairs, measure):
    logs = [math.log(getattr(one, measure) / getattr(bare, measure)) for one, bare in pairs]
    return tuple(map(math.exp, estimate(logs)))


def pool(pairs):
    """Joins pairs, since one spell has too few requests for a percentile."""

    def join(spells):
        counts = list(map(sum, zip(*(spell.counts for spell in spells), strict=True)))
        return Spell(counts, sum(spell.seconds for spell in spells))

    blocks = (pairs[at : at + POOLED] for at in range(0, len(pairs), POOLED))
    return [list(map(join, zip(*block, strict=True))) for block in blocks]


def shown(figures, digits=3):
    return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(*figures, n=digits)


def print_head(*cells):
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|")
