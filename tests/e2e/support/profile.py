"""Readers for folded stacks and the JSON summary. Both insist on the documented format."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

STATES = ("running", "runnable", "sleeping", "uninterruptible", "stopped")


def parse_folded(text):
    stacks = []
    assert not text or text.endswith("\n")
    for line in text.split("\n")[:-1]:
        match = re.fullmatch(r"(.+) (\d+)", line)
        assert match, f"not a folded stack: {line!r}"
        stacks.append((match[1].split(";"), int(match[2])))
    return stacks


def has_in_order(stack, frames):
    position = 0
    for name in stack:
        if position < len(frames):
            frame = frames[position]
            position += bool(frame.search(name) if isinstance(frame, re.Pattern) else frame == name)
    return position == len(frames)


@dataclass(repr=False)
class Profile:
    """What one run of offcpu left. Each file is read when a test first asks for it."""

    folder: Path
    stderr: str

    def __repr__(self):
        return "profile"

    @cached_property
    def stacks(self):
        stacks = parse_folded((self.folder / "profile.folded").read_bytes().decode())
        # pytest shows this when the test fails.
        for stack, weight in sorted(stacks, key=lambda row: -row[1])[:15]:
            print(f"{weight:>10} {ascii(';'.join(stack))}")
        return stacks

    @cached_property
    def summary(self):
        return json.loads((self.folder / "profile.json").read_bytes().decode())

    @property
    def threads(self):
        return self.summary["threads"]

    @property
    def pids(self):
        return {thread["pid"] for thread in self.threads}

    @property
    def thread_names(self):
        """The names at the roots of the stacks."""
        return {stack[0] for stack, _ in self.stacks}

    def weight(self, *frames):
        """The sum over stacks that have these names or compiled patterns in order, gaps allowed.

        A timed function's call to report its time is left out, since that time cannot include it.
        """
        return sum(
            weight
            for stack, weight in self.stacks
            if has_in_order(stack, frames) and (*frames[-1:], "report") not in pairwise(stack)
        )

    def whole_weight(self, *frames):
        """The same with nothing left out, to compare with another output."""
        return sum(weight for stack, weight in self.stacks if has_in_order(stack, frames))

    def counted_us(self, key):
        """One of the summary's times, over all threads."""
        return sum(thread[f"{key}_ns"] for thread in self.threads) / 1000

    def assert_adds_up(self):
        """Each thread's states fill its lifetime, and each state's stacks fill its counters."""
        assert self.threads
        for thread in self.threads:
            in_states_ns = sum(thread[f"{state}_ns"] for state in STATES)
            assert in_states_ns == thread["lifetime_ns"], thread
            # The totals come from counters, and these two times from the clock.
            if not self.summary["threads_estimated"]:
                alive_ns = thread["end_ns"] - thread["start_ns"]
                assert abs(in_states_ns - alive_ns) <= 1_000_000, thread
            assert thread["lifetime_ns"] <= self.summary["duration_ns"] + 1_000_000, thread
        rounding_us = len(self.stacks) + 1000
        for state in STATES:
            assert abs(self.weight(f"[{state}]") - self.counted_us(state)) <= rounding_us, state
        assert abs(self.weight() - self.counted_us("lifetime")) <= rounding_us
