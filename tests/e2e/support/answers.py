"""What the corpus asks of a summary. docs/testing.md describes the corpus."""

import os
import subprocess
import time

from .lab import Target

RUN_QUEUE = ("preempted", "woken", "throttled")


def hold(lab, *command, prompt=True):
    """Starts a program of the corpus, up to its await_start().

    A prompt one gets a CPU at once, so that other load cannot add a problem to the planted one.
    """
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    target = Target(lab.spawn(*command, env={**lab.env, "WORKLOAD_HELD": "1"}, **pipes))
    if prompt:
        os.sched_setscheduler(target.pid, os.SCHED_FIFO, os.sched_param(1))
    return target


def to_its_end(lab, target, *options):
    recorder = lab.record("-p", target.pid, *options)
    target.finish()
    return recorder.wait()


def for_a_while(lab, target, seconds=1.2):
    """The default is long enough for a thread to count as stuck."""
    return lab.record("-p", target.pid, "-d", seconds).wait()


def under_way(lab, target):
    target.release()
    return for_a_while(lab, target)


def blocked_sites(profile):
    return [site for site in profile.summary["sites"] if site["reason"] not in RUN_QUEUE]


def real_waits(profile):
    return [site for site in blocked_sites(profile) if not site["idle"]]


def top_wait(profile):
    """The blocked site with most time that is not idle."""
    sites = real_waits(profile)
    assert sites, "all waiting is idle"
    return sites[0]


def site_of(profile, frame):
    """The blocked site with most time among those whose stack has the frame."""
    sites = [site for site in blocked_sites(profile) if frame in site["stack"]]
    assert sites, profile.summary["sites"]
    return sites[0]


def total_us(findings):
    return sum(finding["total_ns"] for finding in findings) / 1000


def object_names(site):
    return [each["name"] for each in site["objects"]]


def share_of(finding, frame):
    """How much of a site or a stall is blamed on stacks with this frame."""
    assert sum(cause["share"] for cause in finding["causes"]) <= 1.01
    return sum(cause["share"] for cause in finding["causes"] if frame in cause["stack"])


def assert_shown(profile, *names):
    """The text summary has each name, whatever it says about them."""
    lines = profile.stderr.splitlines()
    text = "\n".join(line for line in lines if not line.startswith("offcpu: "))
    assert [name for name in names if str(name) not in text] == []


def began_us(profile, stall):
    """Since 1970."""
    return (profile.summary["began_unix_ns"] + stall["start_ns"]) / 1000


def assert_time_shown(profile, stall):
    """To the second, which may have been rounded."""
    moments = (time.localtime(began_us(profile, stall) / 1e6 + late) for late in (0, 0.001))
    assert any(time.strftime("%H:%M:%S", moment) in profile.stderr for moment in moments)
