"""The layouts of events and rings all give the same profile."""

import os
import re

import pytest

from support import LAYOUTS, OUTPUTS, about, require_commands


def says_it_moved(profile):
    return re.search(r"sampler.*\bcpu\b|per[- ]cpu", profile.stderr, re.IGNORECASE)


@pytest.mark.parametrize("how", ["attach", "launch"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_old_and_new_threads_are_sampled(lab, layout, how):
    lab.start("states spin").release()
    profile = getattr(lab, how)("threads crew", layout)
    names = sorted(thread["comm"] for thread in profile.threads)
    assert names == ["recruit", "threads", "veteran-a", "veteran-b"]
    for name in ("early_wait", "late_wait"):
        assert profile.weight(name) == about(lab.measured(name)), name
    for name in ("early_work", "late_work"):
        assert profile.weight(name, "burn_ms", "[running]") >= 0.7 * 200_000, name
    assert profile.weight("spin") == 0
    assert (profile.summary["sampler"] == "cpu") == (layout == "--sampler=cpu")
    profile.assert_adds_up()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_second_event_is_counted_by_stack(lab, layout):
    events = ("-e", "cpu-clock,page-faults/period=200/", "--weight", "page-faults")
    profile = lab.attach("faults uneven 10000", layout, *events, "--stack-size", "4K")
    assert profile.summary["cpu_event"] == "cpu-clock"
    for name in ("fault_often", "fault_seldom"):
        assert profile.weight("main", name) == about(lab.measured(name), 0.1, slack=1000), name


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_system_wide_output_event_and_shared_rings(lab, layout):
    require_commands("strace")
    # LeakSanitizer cannot work in a traced process.
    lab.env["LSAN_OPTIONS"] = "detect_leaks=0"
    target = lab.start("threads throng 5")
    strace = ("strace", "-ff", "-o", "trace", "-e", "trace=perf_event_open,ioctl")
    events = ("-e", "cpu-clock,page-faults")
    lab.offcpu(*OUTPUTS, "-p", target.pid, "-d", "50ms", layout, *events, via=strace)
    trace = "".join(path.read_text() for path in lab.folder.glob("trace.*"))
    outputs = re.findall(r"SW_BPF_OUTPUT.*\}, (-?\d+), (-?\d+), .*\) += \d", trace)
    cpus = os.sysconf("SC_NPROCESSORS_ONLN")
    assert [pid for pid, _ in outputs] == ["-1"] * cpus
    assert len({cpu for _, cpu in outputs}) == cpus
    sharers = {"--sampler=thread": 2 * 6 * cpus, "--per-thread": 6, "--sampler=cpu": 2 * cpus}
    assert len(re.findall(r"IOC_SET_OUTPUT.*= 0$", trace, re.MULTILINE)) >= sharers[layout]
    assert "FD_OUTPUT" not in trace


@pytest.mark.parametrize("layout", ["--sampler=auto", *LAYOUTS])
def test_brief_threads_give_their_time_to_no_other_function(lab, layout):
    profile = lab.attach("threads brief 250", layout)
    accepting = profile.weight("accept_work", "[running]")
    seen = profile.weight("request_work", "[running]")
    unseen = profile.weight("[unsampled]", "[running]")
    for found, spent in ((accepting, 250 * 2000), (seen, 250 * 3000)):
        assert found < spent or found == lab.about_cpu_time(spent, 0.3)
    # The kernel may swap a thread's event with its child's, so the parent can lose samples too.
    assert accepting + seen + unseen == lab.about_cpu_time(250 * 5000, 0.3)
    if layout in ("--sampler=auto", "--sampler=cpu"):
        assert accepting == lab.about_cpu_time(250 * 2000, 0.3)
        assert seen == lab.about_cpu_time(250 * 3000, 0.3)


def test_auto_stays_with_threads_for_a_calm_target(lab):
    summary = lab.attach("states shift 3").summary
    assert summary["sampler"] == "thread"
    assert summary["cpu_event"] in ("cycles", "cpu-clock")


@pytest.mark.parametrize("how", ["attach", "launch"])
def test_auto_moves_to_cpus_under_a_ping_pong(lab, how):
    profile = getattr(lab, how)("waits rally 1000", "--verbose")
    assert profile.summary["sampler"] == "cpu"
    assert says_it_moved(profile)
    assert profile.weight("rally", "serve_ball") == about(lab.measured("serve_ball"), 0.25)
    assert sum(thread["waits"] for thread in profile.threads) >= lab.measured("returns")
    profile.assert_adds_up()


def test_auto_moves_to_cpus_when_other_processes_switch_often(lab):
    for cpu in os.sched_getaffinity(0):
        lab.spawn("taskset", "-c", cpu, *lab.command("waits rally 60000"))
    profile = lab.attach("states shift 3", "--verbose")
    assert profile.summary["sampler"] == "cpu"
    assert "other processes" in profile.stderr


def test_chosen_sampler_is_kept_under_a_ping_pong(lab):
    assert lab.attach("waits rally 600", "--sampler=thread").summary["sampler"] == "thread"


def test_auto_moves_to_cpus_when_descriptors_would_run_out(lab):
    limit = 120 + 8 * os.cpu_count()
    profile = lab.attach(
        f"threads throng {limit}", "--verbose", via=("prlimit", f"--nofile={limit}")
    )
    assert profile.summary["sampler"] == "cpu"
    assert says_it_moved(profile)
    assert len(profile.threads) == limit + 1
    assert profile.weight("extra", "early_wait") == about(lab.measured("early_wait"))
