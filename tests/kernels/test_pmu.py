"""Hardware samples, from the PMU that QEMU emulates on arm64, and that CPU's unwinder."""

import re

import pytest
from guest import scenario
from machines import ARM64
from tolerance import assert_rooted, assert_slept

from support import LAYOUTS, about


@pytest.mark.parametrize("layout", LAYOUTS)
@scenario(
    ARM64,
    """
    # A thread gets events of its own only when offcpu has the time.
    hold threads crew 1500
    record -p $target $layout -e cycles,page-faults/period=10/ --verbose
    if [ $layout = --per-thread ]; then sleep 2; settle; fi
    release
    finish
    """,
)
def test_cycles_merge_with_waits(run, layout):
    profile = run.profile
    assert profile.summary["cpu_event"] == "cycles"
    assert profile.summary["sampler"] == layout.removeprefix("--").removeprefix("sampler=")
    assert_slept(run, "veteran", "early_wait")
    assert_slept(run, "recruit", "late_wait")
    for name in ("early_work", "late_work"):
        assert profile.weight("enter_thread", name, "burn_ms", "[running]") >= 0.5 * 200_000, name
    assert_rooted(profile, "doze_ms")
    assert profile.weight("[truncated]", "__kernel_clock_gettime") == 0
    assert "refuses to share" not in profile.stderr
    assert profile.summary["lost_records"] == 0
    profile.assert_adds_up()


@pytest.mark.parametrize("layout", LAYOUTS[:2])
@scenario(
    ARM64,
    """
    attach "faults uneven 2000" $layout -e cycles,page-faults/period=50/ --weight page-faults \\
        --stack-size 4K
    """,
)
def test_software_event_is_counted_beside_cycles(run, layout):
    assert run.profile.summary["cpu_event"] == "cycles"
    for name in ("fault_often", "fault_seldom"):
        assert run.profile.weight("main", name) == about(run.measured(name), slack=250), name


@scenario(ARM64, "stacks_unwind")
def test_unwinder(run):
    assert re.search(r"PASSED +\] [1-9]", run.text("script.log"))
