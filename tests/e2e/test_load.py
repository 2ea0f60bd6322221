"""With default options, heavy loads lose no record, and totals match the workloads' clocks.

Each workload does a fixed amount of work, so a slow machine only makes a test longer.
"""

import re

import pytest

from support import about
from support.entries import read_entries

FEW_DESCRIPTORS = ("prlimit", "--nofile=1024:1024")


def closely(amount):
    return about(amount, 0.01, slack=0)


def named(profile, name):
    return [thread for thread in profile.threads if thread["comm"] == name]


def total(threads, key):
    return sum(thread[key] for thread in threads)


def assert_nothing_lost(profile):
    summary = profile.summary
    assert summary["complete"]
    assert (summary["lost_records"], summary["lost_ns"], summary["untracked_threads"]) == (0, 0, 0)
    assert not named(profile, "[lost]")


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_5000_threads_within_1024_descriptors(lab, how):
    profile = getattr(lab, how)("load crowd 5000", via=FEW_DESCRIPTORS)
    assert_nothing_lost(profile)
    profile.assert_adds_up()
    assert len(named(profile, "member")) == 5000
    assert profile.weight("member", "long_nap") == closely(lab.measured("timed"))


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_one_call_wakes_5000_threads(lab, how):
    profile = getattr(lab, how)("load stampede 5000", "--wakers")
    assert_nothing_lost(profile)
    asleep = ("await_gate", "[sleeping]")
    assert profile.weight(*asleep, "open_gate") == about(profile.weight(*asleep), 0.05)
    whole, cut = (profile.weight(*asleep, "open_gate", last) for last in ("main", "[truncated]"))
    assert whole > 0 and cut > 0
    assert whole + cut == profile.weight(*asleep, "open_gate")


def test_a_broadcast_keeps_every_long_wait_with_its_waker(lab):
    profile = lab.launch("load broadcast 2000", "-o", "run.data")
    profile.assert_adds_up()
    wakings = read_entries(lab.folder / "run.data").exact_wakings
    # A thread that was slow to reach the gate has waited less.
    assert len({thread for thread, blocked_ns in wakings if blocked_ns > 32e6}) >= 1900


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_50000_waits_a_second(lab, how):
    profile = getattr(lab, how)("load flurry 128000")
    assert_nothing_lost(profile)
    profile.assert_adds_up()
    members = named(profile, "member")
    assert total(members, "waits") == closely(lab.measured("switches"))
    assert total(members, "lifetime_ns") / 1000 == closely(lab.measured("lifetime"))
    assert profile.weight("member", "flutter") == about(lab.measured("timed"), 0.05)


def test_1000_short_processes_a_second(lab):
    profile = lab.launch("load swarm 2000")
    assert_nothing_lost(profile)
    profile.assert_adds_up()
    children = named(profile, "exe")
    assert len(children) == 2000
    # A child's clock also counts its wait for a CPU after the timer, so it is an upper bound.
    asleep_us = total(children, "sleeping_ns") / 1000
    assert 0.99 * 2000 * 100_000 <= asleep_us <= 1.01 * lab.measured("blink")
    assert profile.weight("main", "blink") == closely(lab.measured("blink"))


def test_100000_distinct_stacks(lab):
    """Only waits of over a second are sure to be kept, so many threads share the stacks."""
    profile = lab.attach("load maze 10000")
    assert_nothing_lost(profile)
    spelled, naps_us = set(), 0
    # One pass, since the file is too large for the readers that check every stack.
    with (lab.folder / "profile.folded").open() as lines:
        for line in lines:
            if ";long_nap;" in line:
                spelled.add("".join(re.findall(r";digit_(\d)", line)))
                naps_us += int(line.rpartition(" ")[2])
    assert naps_us == closely(lab.measured("timed"))
    assert sorted(spelled ^ {f"{number:05}" for number in range(100_000)})[:10] == []
