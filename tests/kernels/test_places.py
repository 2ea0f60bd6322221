"""-a and -G, which choose threads by where they are."""

from guest import scenario
from machines import X86
from tolerance import NANOSLEEP, assert_slept, roughly


@scenario(
    X86,
    """
    hold threads crew
    record -a
    note offcpu $recorder
    release
    wait $target
    /workloads/states shift 4
    stop
    """,
)
def test_whole_machine(run):
    profile = run.profile
    assert profile.summary["sampler"] == "cpu"
    assert_slept(run, "veteran", "early_wait")
    assert_slept(run, "recruit", "late_wait")
    assert_slept(run, "states", "_start", "rest")
    assert profile.weight("late_work", "burn_ms", "[running]") >= 0.5 * 200_000

    duration_us = profile.summary["duration_ns"] / 1000
    assert profile.weight("kthreadd", "kthreadd_[k]", "[sleeping]") == roughly(duration_us)
    assert profile.weight("ksoftirqd/0", "smpboot_thread_fn_[k]") > 0
    assert profile.weight("kthreadd", "[truncated]") == 0
    assert not profile.pids & {0, run.measured("offcpu")}
    assert not [name for name in profile.thread_names if name.startswith(("swapper", "offcpu"))]
    profile.assert_adds_up()


@scenario(
    X86,
    """
    top=/sys/fs/cgroup
    mkdir -p $top/chosen/inner $top/other
    inside() { sh -c 'echo 0 >$0/cgroup.procs; exec "$@"' "$@"; }
    now_us() { awk '{ printf "%d", $1 * 1000000 }' /proc/uptime; }

    sleep 1000 &
    leaver=$!
    echo $leaver >$top/chosen/inner/cgroup.procs
    note leaver $leaver
    hold threads crew
    record -G $top/chosen
    start_us=$(now_us)

    echo $target >$top/chosen/cgroup.procs
    sleep 0.5
    note stayed $(($(now_us) - start_us))
    echo $leaver >$top/other/cgroup.procs
    settle
    note noticed $(($(now_us) - start_us))
    release
    wait $target

    mkdir $top/chosen/inner/new
    inside $top/chosen/inner/new /workloads/states shift 4
    inside $top/other /workloads/waits dives 100
    stop
    """,
)
def test_cgroup_subtree(run):
    profile = run.profile
    assert_slept(run, "veteran", "early_wait")
    assert_slept(run, "recruit", "late_wait")
    assert_slept(run, "states", "_start", "rest")
    assert profile.weight("early_work", "burn_ms", "[running]") >= 0.5 * 200_000
    assert profile.thread_names <= {
        *("sh", "sleep", "states"),
        *("threads", "veteran-a", "veteran-b", "recruit"),
    }

    (leaver,) = (thread for thread in profile.threads if thread["pid"] == run.measured("leaver"))
    lifetime_us = leaver["lifetime_ns"] / 1000
    assert run.measured("stayed") - 20_000 <= lifetime_us <= run.measured("noticed") + 200_000
    assert leaver["lifetime_ns"] < profile.summary["duration_ns"] - 800_000_000
    assert profile.weight(leaver["comm"], NANOSLEEP) == roughly(lifetime_us)
    profile.assert_adds_up()
