"""Why threads waited and for whom: wakers, reasons, sites, idle time and chains."""

import json
import os
import re
import signal
from pathlib import Path

import pytest

from support import OUTPUTS, Profile, Terminal, about
from support.answers import site_of

KERNEL_FRAME = re.compile(r"_\[k\]$")
TRACE = "out.trace.json"


def waker_stacks(profile, frame):
    """What follows "--" in each stack that waits under the frame."""
    halves = ((s[: s.index("--")], s[s.index("--") + 1 :]) for s, _ in profile.stacks if "--" in s)
    return [waker for waiter, waker in halves if frame in waiter]


def reason_us(profile, reason):
    return profile.summary["reasons"][reason]["total_ns"] / 1000


def paragraph(profile, start):
    """A line of the summary and the further indented ones after it, joined; or ""."""
    match = re.search(rf"^( *){re.escape(start)}.*(\n\1 +\S.*)*", profile.stderr, re.M)
    return " ".join(match[0].split()) if match else ""


def arrows(lab):
    """The waker's track, its stack and the woken track of each flow that Perfetto could bind."""
    events = json.loads((lab.folder / TRACE).read_text())["traceEvents"]
    assert all({"name", "pid", "tid"} <= event.keys() for event in events)
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    slices = {(e["tid"], e["ts"], e["cat"]): e for e in events if e["ph"] == "X"}
    starts, ends = ([e for e in events if e["ph"] == phase] for phase in "sf")
    assert len({start["id"] for start in starts}) == len(starts)
    found = []
    for start, end in zip(starts, ends, strict=True):
        assert all(start[key] == end[key] for key in ("id", "cat", "name"))
        assert start["ts"] < end["ts"]
        assert end["bp"] == "e"
        assert (end["tid"], end["ts"], "runnable") in slices
        stack = slices[start["tid"], start["ts"], "wakeup"]["args"]["stack"]
        found.append((names[start["tid"]], stack, names[end["tid"]]))
    return found


def test_a_mutex_wait_names_the_holder_and_its_stack(lab):
    profile = lab.attach("causes handover 8", "--wakers")
    blamed_us = profile.weight("waiter", "take_lock", "--", "release_lock", "handover", "holder")
    assert blamed_us == about(lab.measured("take_lock"), share=0.3)
    site = site_of(profile, "take_lock")
    assert (site["thread"], site["reason"], site["waker"]) == ("waiter", "futex", "holder")
    assert site["lock"]
    assert not site["idle"]
    assert "release_lock" in site["waker_stack"]
    edges = {(e["waiter"], e["waker"]): e["total_ns"] for e in profile.summary["wait_for"]}
    assert edges["waiter", "holder"] / 1000 >= 0.9 * blamed_us
    profile.assert_adds_up()


def test_wakers_are_shown_only_on_request(lab):
    assert lab.attach("causes handover 2").weight("--") == 0


def test_an_outside_waker_gives_its_name_and_kernel_stack_only(lab):
    profile = lab.attach("causes outside", "--wakers", "-o", TRACE)
    # Taking the first byte off the socket can wake its reader too.
    wakers = waker_stacks(profile, "read_byte")
    assert {waker[-1] for waker in wakers} == {"outsider"}
    for *frames, _ in wakers:
        assert frames
        assert all(KERNEL_FRAME.search(frame) for frame in frames)
    assert ("outsider", "causes") in {(source, woken) for source, _, woken in arrows(lab)}


def test_a_timer_is_not_blamed_on_the_thread_that_it_interrupts(lab):
    profile = lab.attach("causes bystander 8", "--wakers")
    wakers = waker_stacks(profile, "linger")
    assert {waker[-1] for waker in wakers} == {"[irq:timer]"}
    assert not [waker for waker in wakers if "stand_by" in waker]
    assert site_of(profile, "linger")["waker"] == "[irq:timer]"


def test_a_packet_is_not_blamed_on_the_thread_that_it_interrupts(lab):
    profile = lab.attach("causes on_network", "--wakers")
    (waker,) = waker_stacks(profile, "read_byte")
    assert waker[-1] == "[irq:net]"
    assert all(KERNEL_FRAME.search(frame) for frame in waker[:-1])


def test_the_trace_has_arrows_and_reasons(lab):
    profile = lab.attach("causes handover 5", "-o", TRACE, "-o", "run.data")
    found = arrows(lab)
    released = [(source, woken) for source, stack, woken in found if "release_lock" in stack]
    assert set(released) == {("holder", "waiter")}
    events = json.loads((lab.folder / TRACE).read_text())["traceEvents"]
    asleep = [event["args"] for event in events if event["cat"] == "sleeping"]
    # Some kernels run no BPF while certain tasks have the CPU, even in a timer's interrupt. Such a
    # wake-up must be counted, and every other one must have its arrow.
    unseen = sum("waker" not in args for args in asleep if "linger" in args["stack"])
    assert unseen <= min(profile.summary["unseen_wakeups"], 2)
    timers = sum((source, woken) == ("[irq:timer]", "holder") for source, _, woken in found)
    assert timers == 5 - unseen
    locked = {(args["reason"], args["waker"]) for args in asleep if "take_lock" in args["stack"]}
    assert locked == {("futex", "holder")}

    lab.offcpu("report", "run.data", "--thread=waiter", "-o", TRACE)
    assert ("holder", "waiter") in {(source, woken) for source, _, woken in arrows(lab)}


@pytest.mark.parametrize(
    ("reason", "scenario", "frame"),
    [
        ("futex", "causes handover 8", "take_lock"),
        ("timer", "causes handover 8", "linger"),
        ("poll", "causes on_poll", "await_events"),
        ("network", "causes on_network", "read_byte"),
        ("pipe", "causes on_pipe", "read_byte"),
        ("child", "causes on_child", "await_child"),
        ("signal", "causes on_signal", "await_signal"),
        ("file-lock", "causes on_file_lock", "lock_file"),
        ("stopped", "states suspended 300", "stop_self"),
    ],
)
def test_reasons(lab, reason, scenario, frame):
    profile = lab.attach(scenario)
    site = site_of(profile, frame)
    assert site["reason"] == reason
    assert site["total_ns"] / 1000 == about(lab.measured(frame), share=0.3)
    assert reason_us(profile, reason) >= 0.99 * site["total_ns"] / 1000


def test_run_queue_time_is_preempted_or_woken(lab):
    profile = lab.attach("states rivals 3")
    assert reason_us(profile, "preempted") >= 0.5 * lab.measured("runnable")

    profile = lab.attach("causes bystander 8", "--threshold=0")
    assert reason_us(profile, "woken") > 0
    reasons = profile.summary["reasons"]
    off_cpu_us = profile.counted_us("lifetime") - profile.counted_us("running")
    assert sum(reason_us(profile, reason) for reason in reasons) == about(off_cpu_us, share=0.01)


def test_site_statistics_are_exact_when_every_wait_is_kept(lab):
    site = site_of(lab.attach("causes spread 200", "--threshold=0"), "blink")
    assert not site["estimated"]
    assert site["waits"] == 200
    # The workload's clock also counts the wait for a CPU, and a quantile may be 3% off.
    assert 970_000 <= site["median_ns"] <= min(1030 * lab.measured("median"), 1_300_000)
    assert site["max_ns"] <= 1000 * (lab.measured("longest") + 1)
    assert site["median_ns"] <= site["p99_ns"] <= site["max_ns"] <= site["total_ns"]
    assert site["max_ns"] >= 295_000_000


def test_site_statistics_are_marked_when_waits_were_sampled(lab):
    site = site_of(lab.attach("causes spread 500", "--threshold=5ms"), "blink")
    assert site["estimated"]
    assert site["waits"] == pytest.approx(500, rel=0.5)
    assert site["max_ns"] >= 295_000_000


def test_hide_idle_leaves_out_waits_for_work_but_not_a_held_mutex(lab):
    target = lab.start("causes standstill 2")
    profile = lab.record("-p", target.pid, "-d", "0.5", "--hide-idle").wait()
    duration_us = profile.summary["duration_ns"] / 1000
    assert not profile.thread_names & {"pool", "acceptor", "loop"}
    assert profile.weight("stuck", "take_lock") == about(2 * duration_us)
    hidden_us = profile.summary["hidden_ns"] / 1000
    assert hidden_us >= 0.9 * 5 * duration_us
    assert hidden_us + profile.weight() == about(profile.counted_us("lifetime"), share=0.01)
    assert paragraph(profile, "Idle:")


def test_idle_time_is_listed_apart_and_stuck_threads_are_called_out(lab):
    target = lab.start("causes standstill 2")
    profile = lab.record("-p", target.pid, "-d", "0.5").wait()
    assert profile.summary["hidden_ns"] == 0
    assert profile.summary["idle_ns"] >= 0.9 * 5 * profile.summary["duration_ns"]
    assert "pool" in profile.thread_names
    assert "pool" in paragraph(profile, "Idle:")
    (stuck,) = profile.summary["stuck"]
    assert (stuck["thread"], stuck["threads"], stuck["throughout"]) == ("stuck", 2, True)
    assert "take_lock" in stuck["stack"]
    assert "take_lock" in paragraph(profile, "Stuck:")


def test_threads_that_die_on_a_lock_are_stuck(lab):
    profile = lab.record("--", *lab.command("causes die_stuck 2")).wait(128 + signal.SIGKILL)
    (stuck,) = profile.summary["stuck"]
    assert (stuck["thread"], stuck["threads"]) == ("stuck", 2)


def libc_without_debug_file(lab):
    """A directory with a copy of the C library, changed so that no debug file matches it."""
    maps = Path("/proc/self/maps").read_text()
    libc = Path(re.search(r"/\S+/libc\.so\.6", maps)[0])
    sections = ("--remove-section=.note.gnu.build-id", "--remove-section=.gnu_debuglink")
    lab.run("objcopy", *sections, libc, libc.name)
    return lab.folder


def test_hide_idle_keeps_a_mutex_that_a_condition_takes_back(lab):
    stripped = ("env", f"LD_LIBRARY_PATH={libc_without_debug_file(lab)}")
    profile = lab.record("--hide-idle", "--", *stripped, *lab.command("causes retake")).wait()
    assert profile.weight("__lll_lock_wait") == 0
    assert profile.weight("await_ready", "[sleeping]") >= 500_000
    assert site_of(profile, "await_ready")["lock"]


def test_a_parent_is_idle_only_while_its_child_is_profiled(lab):
    profile = lab.attach("causes on_child", "--hide-idle")
    assert profile.weight("await_child", re.compile("wait4"), "[sleeping]") == 0
    assert profile.weight("pause_a_while") >= 250_000
    assert profile.summary["hidden_ns"] >= 200_000_000

    profile = lab.attach("causes on_child", "--hide-idle", "--no-children")
    assert profile.weight("await_child", "[sleeping]") >= 200_000


def test_a_chain_leads_from_a_mutex_to_the_disk(lab):
    target = lab.start("causes chain 15")
    # On a busy machine, the holder would otherwise wait longer for a CPU than for a fast disk.
    os.sched_setscheduler(target.pid, os.SCHED_FIFO, os.sched_param(1))
    recorder = lab.record("-p", target.pid, "--hide-idle")
    target.finish()
    profile = recorder.wait()
    flush = site_of(profile, "fdatasync")
    assert (flush["reason"], flush["idle"]) == ("disk", False)
    assert profile.weight("flush_journal", "[uninterruptible]") == about(
        profile.counted_us("uninterruptible"), share=0.2
    )
    link = site_of(profile, "take_lock")["chain"][0]
    assert (link["thread"], link["reason"]) == ("holder", "disk")
    assert "flush_journal" in link["stack"]
    assert profile.summary["stuck"] == []
    assert not paragraph(profile, "Stuck:")


def first_link(profile):
    return site_of(profile, "take_lock")["chain"][0]


def test_a_chain_names_what_ran_during_the_wait(lab):
    link = first_link(lab.launch("causes busy_holder 6"))
    assert "critical_work" in link["stack"]
    assert "unrelated_work" not in link["stack"]


@pytest.mark.parametrize("view", ["--wakers", "--thread=waiter", "--state=sleeping", "--hide-idle"])
def test_a_chain_covers_the_whole_of_a_long_wait_in_any_view(lab, view):
    profile = lab.attach("causes long_hold", "--threshold=0", view)
    link = first_link(profile)
    assert (link["thread"], link["reason"]) == ("holder", "timer")
    assert "await_backend" in link["stack"]


def test_a_wait_that_spans_periods_is_one_wait_when_they_are_merged(lab):
    lab.offcpu("--every=300ms", "-o", "part.data", "--", *lab.command("causes long_hold"))
    parts = sorted(lab.folder.glob("part-*.data"))
    assert len(parts) > 1
    profile = Profile(lab.folder, lab.offcpu("report", *OUTPUTS, *parts).stderr)
    site = site_of(profile, "take_lock")
    assert site["median_ns"] / 1000 == about(lab.measured("take_lock"), share=0.25)
    assert "await_backend" in first_link(profile)["stack"]


@pytest.mark.parametrize("scenario", ["causes chain 8", "causes standstill 2"])
def test_the_summary_fits_on_one_screen(lab, scenario):
    with Terminal(lab, "--", *lab.command(scenario)) as terminal:
        assert terminal.wait() == 0
        lines = [row[-1] for row in terminal.rows]
    assert any(line.startswith(("1. ", "Stuck:")) for line in lines)
    summary = lines[lines.index("") :]
    assert len(summary) <= 45
    assert max(map(len, lines)) <= Terminal.COLUMNS
