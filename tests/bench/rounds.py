"""Sets profilers against no profiler, in rounds that are too short for the machine to drift.

Every profiler runs all along, stopped and behind a shutter (shutter.c). A round gives each of them,
and two bare arms, one spell, in a random order. The second bare arm shows what noise alone does.
"""

import math
import mmap
import random
import signal
import socket
import statistics
import subprocess
import time
from dataclasses import dataclass

from profilers import QUIET, cpu_ns

SPELL_S = 0.08
# Caches refill, and a profiler does what came due while it was stopped.
LEAD_S = 0.01
# Symbols load, and the kernel's hooks for per-thread events go off.
SETTLE_S = 2.2
# Its own CPU time is read before its first stop, so as to include what it does once a second.
WATCH_S = 1.8
BARE, BARE_AGAIN = "bare", "no profiler"
# As in meter.c.
BUCKETS, BUCKETS_PER_DOUBLING = 1024, 32
# The share of rounds that is left out at each end, where the host took a CPU away.
TRIMMED = 0.1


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
        self.process.send_signal(signal.SIGCONT)
        self.tell(b"1")

    def close(self):
        self.tell(b"0")
        self.process.send_signal(signal.SIGSTOP)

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
    own_cpu: float  # the profiler's, as a share of one CPU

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


def take_spell(gauge, profiler):
    if profiler:
        profiler.open()
    time.sleep(LEAD_S)
    first, began = gauge(), time.monotonic()
    time.sleep(SPELL_S)
    last, seconds = gauge(), time.monotonic() - began
    if profiler:
        profiler.close()
    counts = [end - start for start, end in zip(first, last, strict=True)]
    return Spell(counts, seconds, profiler.own_cpu if profiler else 0)


def play(lab, gauge, commands, count):
    """Returns the rounds. Each has a spell under each command's name, and the two bare ones."""
    profilers = {name: Shuttered(lab, *argv) for name, argv in commands.items()}
    arms, dice = [BARE, BARE_AGAIN, *profilers], random.Random(1)
    rounds = [dict.fromkeys(arms) for _ in range(count)]
    for spells in rounds:
        for name in dice.sample(arms, len(arms)):
            spells[name] = take_spell(gauge, profilers.get(name))
    for profiler in profilers.values():
        profiler.end()
    return rounds


def estimate(values):
    """The trimmed mean, and its 95% interval from the winsorised variance."""
    ordered, cut = sorted(values), int(TRIMMED * len(values))
    kept = ordered[cut : len(ordered) - cut]
    spread = statistics.stdev([kept[0]] * cut + kept + [kept[-1]] * cut)
    middle, reach = statistics.fmean(kept), 1.96 * spread * math.sqrt(len(ordered)) / len(kept)
    return middle, middle - reach, middle + reach


def ratio(rounds, name, measure):
    """Of an arm to the bare one."""
    logs = [
        math.log(getattr(each[name], measure) / getattr(each[BARE], measure)) for each in rounds
    ]
    return tuple(map(math.exp, estimate(logs)))


def own_cpu(rounds, name):
    return f"{rounds[0][name].own_cpu:.2%}"


def shown(figures, digits=3):
    return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(*figures, n=digits)


def print_head(*cells):
    print_row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|")
