"""Each way of taking a wait's stacks gives the same times and stacks."""

import re

import pytest
from guest import scenario
from machines import ALL
from tolerance import NANOSLEEP, assert_rooted, assert_slept, roughly


@pytest.mark.parametrize("hook", ["auto", "none"])
@scenario(
    ALL,
    """
    record --resume-hook $hook -- sh -c '
        /workloads/states shift 5
        /workloads/states held_by_child 400
        /workloads/states suspended 400
        /workloads/waits dives 80'
    finish
    """,
)
def test_states_and_stacks(run, hook):
    profile = run.profile
    assert profile.summary["resume_hook"] == (run.kernel.resume_hook if hook == "auto" else hook)
    assert_slept(run, "_start", "main", "shift", "rest")
    # An estimate from few samples, which also share out the time that the emulator stalled.
    # The workload's clock also runs while it waits for a CPU.
    computed = profile.weight("_start", "main", "compute")
    assert 0.3 <= computed / run.measured("compute") <= 4
    assert profile.weight("compute", "burn_ms", "[running]") >= 0.5 * 5 * 60_000
    assert profile.weight("main", "held_by_child", "vfork") == roughly(
        run.measured("held_by_child")
    )
    assert profile.weight("held_by_child", "[uninterruptible]") >= 0.5 * 400_000
    # Not from main: on the emulated arm64 CPU, a forked child's untouched pages cannot be read.
    assert profile.weight("raise", "[stopped]") == roughly(run.measured("stop_self"))
    assert profile.weight("_start", "dives", *["dive"] * 40, NANOSLEEP) > 0
    assert_rooted(profile, "dive")
    assert profile.weight(re.compile("^bpf_prog_"), "[sleeping]") == 0
    assert profile.summary["lost_records"] == 0
    profile.assert_adds_up()


@scenario(
    ALL,
    """
    hold waits intermission
    record -p $target
    sleep 0.5
    release
    await_ready
    sleep 0.5
    stop
    """,
)
def test_waits_open_at_either_end(run):
    assert run.profile.weight("_start", "intermission", "await_start", "[sleeping]") >= 950_000
    assert_slept(run, "_start", "intermission", "after_waking")
    run.profile.assert_adds_up()


@scenario(
    ALL,
    """
    insmod /modules/brd.ko rd_nr=1 rd_size=16384
    record -- sh -c 'for pass in $(seq 12); do
        dd if=/dev/ram0 of=/dev/null bs=1M iflag=direct
        dd if=/dev/zero of=/dev/ram0 bs=1M count=16 oflag=direct
    done 2>/dev/null'
    finish
    """,
)
def test_frame_in_a_module_has_its_name(run):
    assert run.profile.weight("dd", "brd_submit_bio_[k]", "[running]") > 0
