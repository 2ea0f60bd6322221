"""CPUs that are offline at the start, or come and go."""

import pytest
from guest import scenario
from machines import X86
from tolerance import assert_slept, roughly


@pytest.mark.parametrize("sampler", ["thread", "cpu"])
@scenario(
    X86,
    """
    set_online 1 0
    mkfifo next.fifo done.fifo
    record --sampler $sampler -- sh -c '
        while read -r command; do $command; echo; done <next.fifo >done.fifo'
    exec 5>next.fifo 6<done.fifo
    on_cpu() { echo "taskset -c $1 /workloads/$2" >&5; read -r _ <&6; }

    on_cpu 0 "states held_by_child 300"
    set_online 1 1
    settle
    on_cpu 1 "states shift 5"

    # offcpu cannot see the CPU go, and must find out that its events have died.
    kill -STOP $recorder
    set_online 1 0
    set_online 1 1
    kill -CONT $recorder
    settle
    on_cpu 1 "threads crew"

    set_online 1 0
    on_cpu 0 "waits intermission"
    exec 5>&-
    finish
    """,
)
def test_cpu_comes_and_goes(run, sampler):
    profile = run.profile
    assert profile.summary["sampler"] == sampler
    assert profile.weight("main", "held_by_child", "vfork") == roughly(
        run.measured("held_by_child")
    )
    assert_slept(run, "_start", "shift", "rest")
    assert profile.weight("_start", "compute", "burn_ms", "[running]") >= 0.5 * 5 * 60_000
    assert_slept(run, "veteran", "early_wait")
    assert profile.weight("late_work", "burn_ms", "[running]") >= 0.5 * 200_000
    assert_slept(run, "_start", "after_waking")
    # A returning CPU has no ring until offcpu notices it.
    assert profile.summary["lost_records"] < 50
    profile.assert_adds_up()
