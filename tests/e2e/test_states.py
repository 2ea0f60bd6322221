"""Every moment is given to the right state and the right stack."""

import re
import signal
import time

import pytest

from support import STATES, about


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_work_and_sleep_have_their_wall_time(lab, how):
    profile = getattr(lab, how)("states shift 4")
    assert profile.weight("states", "main", "shift", "rest") == about(lab.measured("rest"))
    assert profile.weight("main", "shift", "compute") == about(lab.measured("compute"), 0.25)
    assert profile.weight("rest", "doze_ms", "[sleeping]") >= 0.95 * 4 * 70_000
    assert profile.weight("compute", "burn_ms", "[running]") >= 0.7 * 4 * 60_000
    assert profile.weight("compute", "[sleeping]") == 0
    assert profile.summary["lost_records"] == 0
    profile.assert_adds_up()


def test_stack_is_thread_then_user_then_kernel_then_state(lab):
    profile = lab.launch("states shift 2")
    assert profile.weight("rest", re.compile(r"nanosleep_\[k\]$"), "[sleeping]") > 100_000
    for (_, *frames, state), _ in profile.stacks:
        assert state in [f"[{name}]" for name in STATES]
        in_kernel = [name.endswith("_[k]") for name in frames if not name.startswith("[")]
        assert in_kernel == sorted(in_kernel), frames
    assert profile.weight(re.compile(r"^(bpf_prog_|bpf_trace_run|__bpf_trace_)"), "[sleeping]") == 0
    assert profile.weight("[truncated]", "rest") == 0


def test_threads_that_share_a_cpu_are_runnable(lab):
    profile = lab.attach("states rivals 4")
    running, runnable = (profile.weight("rival", "compete", s) for s in ("[running]", "[runnable]"))
    assert running == lab.about_cpu_time(lab.measured("running"), 0.3)
    assert runnable == about(lab.measured("runnable"), 0.3)
    assert profile.weight("compete", "burn_ms", "[sleeping]") == 0
    profile.assert_adds_up()


def test_wait_for_a_vfork_child_is_uninterruptible(lab):
    profile = lab.attach("states held_by_child 250")
    waited = profile.weight("main", "held_by_child", "[uninterruptible]")
    assert 240_000 <= waited <= lab.measured("held_by_child") + 15_000
    profile.assert_adds_up()


def test_stopped_process_is_stopped(lab):
    profile = lab.attach("states suspended 250")
    stopped = profile.weight("suspended", "stop_self", "[stopped]")
    assert 240_000 <= stopped <= lab.measured("stop_self") + 15_000
    profile.assert_adds_up()


def test_wait_open_at_both_ends_is_clipped_to_the_recording(lab):
    target = lab.start("waits intermission")
    time.sleep(0.3)
    profile = lab.record("-p", target.pid, "-d", "300ms").wait()
    waited = profile.weight("main", "intermission", "await_start", re.compile("pipe"), "[sleeping]")
    assert waited == about(profile.summary["duration_ns"] / 1000, 0.02)
    profile.assert_adds_up()


def test_waits_open_at_the_start_and_at_the_end(lab):
    target = lab.start("waits intermission")
    time.sleep(0.3)
    recorder = lab.record("-p", target.pid)
    time.sleep(0.2)
    target.release()
    target.await_ready()
    time.sleep(0.2)
    profile = recorder.stop()
    between = lab.measured("after_waking")
    assert profile.weight("intermission", "after_waking") == about(between)
    at_the_ends = profile.weight("main", "intermission", "await_start")
    assert at_the_ends >= 390_000
    assert at_the_ends == about(profile.summary["duration_ns"] / 1000 - between)
    target.finish()


def test_process_stopped_before_the_recording(lab):
    target = lab.start("waits intermission")
    target.process.send_signal(signal.SIGSTOP)
    profile = lab.record("-p", target.pid, "-d", "300ms").wait()
    duration = profile.summary["duration_ns"] / 1000
    assert profile.weight("main", "intermission", "[stopped]") == about(duration)


def test_thread_that_runs_through_both_ends(lab):
    target = lab.start("states spin")
    target.release()
    profile = lab.record("-p", target.pid, "-d", "400ms").wait()
    assert profile.weight("main", "spin") == about(profile.summary["duration_ns"] / 1000, 0.2)
    assert profile.counted_us("sleeping") == 0
    profile.assert_adds_up()
