"""Which threads are profiled, and for how long."""

import signal
import time

import pytest

from support import about


def test_pid_list_takes_those_processes_and_outlasts_the_first(lab):
    first, second = lab.start("states shift 1"), lab.start("waits dives 40")
    bystander = lab.start("family generations")
    recorder = lab.record("-p", f"{first.pid},{second.pid}")
    bystander.release()
    first.finish()
    second.finish()
    profile = recorder.wait()
    assert profile.pids == {first.pid, second.pid}
    assert profile.weight("states", "rest") == about(lab.measured("rest"))
    assert profile.weight("waits", "dives", "dive") == about(lab.measured("dives"), 0.2)


def test_pid_given_twice_is_counted_once(lab):
    target = lab.start("states shift 2")
    recorder = lab.record("-p", f"{target.pid},{target.pid}")
    target.finish()
    profile = recorder.wait()
    assert len(profile.threads) == 1
    assert profile.weight("rest") == about(lab.measured("rest"))


def test_thread_list_leaves_out_the_siblings(lab):
    target = lab.start("threads crew")
    tid = target.tid("veteran-b")
    recorder = lab.record("-t", tid)
    target.finish()
    profile = recorder.wait()
    assert [(thread["pid"], thread["tid"]) for thread in profile.threads] == [(target.pid, tid)]
    assert profile.thread_names == {"veteran-b"}
    assert profile.weight("veteran", "early_wait", "[sleeping]") >= 95_000
    assert profile.weight("veteran", "early_work", "[running]") > 0


def test_existing_descendants_are_left_out(lab):
    profile = lab.attach("family elders")
    assert len(profile.pids) == 1
    assert profile.weight("in_grandchild") == 0


def test_tree_takes_existing_descendants(lab):
    profile = lab.attach("family elders", "--tree")
    assert len(profile.pids) == 3
    waited = profile.weight("elders", "elder_child", "elder_grandchild", "in_grandchild")
    assert waited == about(lab.measured("in_grandchild"))


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_stacks_hold_across_fork_exec_and_exit(lab, how):
    profile = getattr(lab, how)("family generations")
    assert len(profile.pids) == 3
    for *callers, leaf in (
        ("generations", "in_parent"),
        ("generations", "heir", "before_exec"),
        ("generations", "heir", "in_grandchild"),
        ("after_exec",),
    ):
        assert profile.weight("main", *callers, leaf) == about(lab.measured(leaf)), leaf
    assert profile.weight("heir", "after_exec") == 0
    profile.assert_adds_up()


def test_short_lived_children_keep_their_names(lab):
    profile = lab.attach("family mayflies 40")
    assert len(profile.pids) == 41
    assert profile.weight("main", "after_exec") == about(lab.measured("after_exec"), 0.15)
    assert profile.weight("[truncated]", "[uninterruptible]") <= 0.1 * profile.weight("mayflies")


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_no_children_leaves_out_new_processes(lab, how):
    profile = getattr(lab, how)("family generations", "--no-children")
    assert len(profile.pids) == 1
    assert profile.weight("heir") == profile.weight("after_exec") == 0
    assert profile.weight("in_parent") == about(lab.measured("in_parent"))


def test_no_children_still_follows_new_threads(lab):
    profile = lab.attach("threads crew", "--no-children")
    assert profile.weight("recruit", "late_wait") == about(lab.measured("late_wait"))
    assert profile.weight("recruit", "late_work", "[running]") > 0


@pytest.mark.parametrize("duration", ["250ms", "0.25", "250000us"])
def test_duration_ends_the_recording_and_not_the_target(lab, duration):
    target = lab.start("states shift 0")
    profile = lab.record("-p", target.pid, "-d", duration).wait()
    assert 245e6 <= profile.summary["duration_ns"] < 1500e6
    target.finish()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["INT", "TERM"])
def test_signal_ends_the_recording_and_not_the_target(lab, number):
    target = lab.start("states shift 0")
    recorder = lab.record("-p", target.pid)
    time.sleep(0.2)
    assert recorder.stop(number).weight("main", "shift", "await_start") >= 190_000
    target.finish()


def test_killed_target_ends_the_recording_before_it_is_reaped(lab):
    target = lab.start("states shift 0")
    recorder = lab.record("-p", target.pid, "-d", "1h")
    time.sleep(0.2)
    target.process.kill()
    profile = recorder.wait()
    assert profile.weight("main", "shift", "await_start") >= 190_000
    profile.assert_adds_up()
