"""Runs the programs of tests/programs/paths, and judges stacks by their known call paths.

    walk > make
    walk > doorD > madeN > grind
    walk > doorD > madeN > receive

Only door N % 3 calls madeN, so the name of code that once had the same address shows as wrong.
Only `receive` reads a pipe, so the kernel's frames vouch for the innermost name.
"""

import os
import re
import subprocess
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .lab import Target
from .profile import parse_folded
from .toolchains import prepare

STEM = Path(__file__).resolve().parents[2] / "programs/paths/paths"
DOORS = 3
GO_WALKERS = 8
FEED_EVERY_S = 0.004
OWN = r"(walk|make|door\d|made\d+|grind|receive)"
OWN_FRAMES = {
    "python": re.compile(rf"{OWN} \(.*\)_\[[ji]\]"),
    "java": re.compile(rf"Paths(?:\.{OWN}|\$(Made\d+)\.enter)_\[[ji]\]"),
    "node": re.compile(rf"{OWN} \(.*\)_\[[ji]\]"),
    "go": re.compile(rf"main\.{OWN}(?:_\[[ji]\])?"),
}
WHOLE, PARTIAL, UNNAMED, WRONG = VERDICTS = ("whole", "partial", "unnamed", "wrong")


def true_paths(names):
    """Those that could have these names on them."""
    numbers = [int(name[4:]) for name in names if name.startswith("made")]
    yield ["walk", "make"]
    for number in numbers[:1] or range(DOORS):
        for leaf in ("grind", "receive"):
            yield ["walk", f"door{number % DOORS}", f"made{number}", leaf]


def own_names(runtime, stack):
    names = []
    for match in filter(None, map(OWN_FRAMES[runtime].fullmatch, stack)):
        name = re.sub(r"Made0*(?=\d)", "made", match[match.lastindex])
        # In Go, `grind` calls itself.
        if not (runtime == "go" and names[-1:] == [name] == ["grind"]):
            names.append(name)
    return names


def judge(runtime, stack):
    names = own_names(runtime, stack)
    if not names:
        return UNNAMED
    receiving = any("pipe_read" in frame or "chanrecv" in frame for frame in stack)
    paths = [path for path in true_paths(names) if path[-1] == "receive" or not receiving]
    paths = [path for path in paths if [name for name in path if name in names] == names]
    if not paths:
        return WRONG
    whole = any(names == (path if receiving else path[: len(names)]) for path in paths)
    return WHOLE if whole and "[unknown]_[j]" not in stack else PARTIAL


@dataclass
class Judgement:
    """Microseconds of the time that the program spent under `walk`."""

    times: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)
    made: set = field(default_factory=set)

    def add(self, runtime, stack, weight):
        verdict = judge(runtime, stack)
        self.times[verdict] += weight
        self.made.update(name for name in own_names(runtime, stack) if name.startswith("made"))
        if verdict != WHOLE:
            self.faults.append((verdict == WRONG, weight, verdict, stack))

    def share(self, verdict):
        return self.times[verdict] / self.times.total()

    def worst(self):
        rows = sorted(self.faults, reverse=True)[:8]
        return "\n".join(f"{us:>10} us {what}: {';'.join(stack)}" for _, us, what, stack in rows)


def feed(process, done):
    while not done.wait(FEED_EVERY_S):
        os.write(process.stdin.fileno(), b"x")


def innermost(pid):
    """The process that a chain of wrappers has started."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return innermost(int(children[0])) if children else pid


def follow(lab, runtime, mode, seconds, wrap=list, meanwhile=lambda recorder: None):
    """Attaches once the program is under `walk`, which it never leaves."""
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    target = Target(lab.spawn(*wrap(prepare(lab, runtime, STEM)), mode, **pipes))
    pid, done = innermost(target.pid), threading.Event()
    feeder = threading.Thread(target=feed, args=(target.process, done))
    feeder.start()
    try:
        recorder = lab.record("-p", pid, "-d", seconds, "-o", "paths.data")
        meanwhile(recorder)
        profile = recorder.wait()
    finally:
        done.set()
        feeder.join()
    assert target.process.poll() is None, "the program has failed"

    view = {"go": ["--tasks"], "java": ["--thread", "walker"]}.get(runtime, ["--thread", pid])
    lab.offcpu("report", "paths.data", *view, "-o", "walkers.folded")
    judgement = Judgement()
    for stack, weight in parse_folded((lab.folder / "walkers.folded").read_text()):
        if runtime != "go" or own_names(runtime, stack):
            judgement.add(runtime, stack, weight)
    if runtime == "go":
        # Only names tell goroutines apart, so what lacks them is found from the walkers' number.
        walked_us = GO_WALKERS * profile.summary["duration_ns"] // 1000
        judgement.times[UNNAMED] += max(walked_us - judgement.times.total(), 0)
    return judgement
