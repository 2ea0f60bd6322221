"""Wakers and throttling, which depend on each kernel's insides."""

import re

from guest import scenario
from machines import ALL, X86


@scenario(ALL, 'attach "causes handover 10" --wakers')
def test_wakers(run):
    profile = run.profile
    locked_us = profile.weight("take_lock", "[sleeping]")
    assert locked_us > 0
    assert profile.weight("take_lock", "--", "release_lock", "holder") >= 0.8 * locked_us
    assert profile.weight("linger", "--", "[irq:timer]") >= 0.8 * 400_000
    assert profile.summary["reasons"]["futex"]["total_ns"] / 1000 >= 0.9 * locked_us
    assert profile.summary["reasons"]["timer"]["total_ns"] / 1000 >= 0.8 * 400_000


@scenario(ALL, 'attach "causes bystander 10" --wakers')
def test_a_timer_blames_no_bystander(run):
    profile = run.profile
    assert profile.weight("linger", "--", "[irq:timer]") >= 0.8 * 400_000
    assert profile.weight("linger", "--", re.compile("stand_by|bystander")) == 0


@scenario(
    X86,
    """
    top=/sys/fs/cgroup
    echo +cpu >$top/cgroup.subtree_control
    mkdir $top/limited
    echo 20000 100000 >$top/limited/cpu.max
    hold states spin
    echo $target >$top/limited/cgroup.procs
    record -p $target
    settle
    release
    sleep 3
    stop
    kill $target
    wait $target || true
    rmdir $top/limited
    echo -cpu >$top/cgroup.subtree_control
    """,
)
def test_a_cpu_limit_is_called_throttling(run):
    profile = run.profile
    throttled_us = profile.summary["reasons"]["throttled"]["total_ns"] / 1000
    assert throttled_us >= 1_500_000
    assert throttled_us >= 0.7 * profile.counted_us("runnable")
    # The wait for the start can be longer, when the emulator is slow to settle.
    assert re.search(r"^[12]\. .*throttled", profile.stderr, re.M)
