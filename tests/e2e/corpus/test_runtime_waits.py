"""What waits mean in Python, Java and Node."""

import os
import re
from pathlib import Path

import pytest

from support.answers import (
    assert_shown,
    blocked_sites,
    for_a_while,
    hold,
    real_waits,
    share_of,
    site_of,
    total_us,
)
from support.toolchains import prepare

STEM = Path(__file__).resolve().parents[2] / "programs/corpus/parked"


def watch(lab, command, scenario, seconds=0.7):
    return for_a_while(lab, hold(lab, *command, scenario, prompt=False), seconds)


def site_for(profile, frame, reason):
    sites = [site for site in blocked_sites(profile) if site["reason"] == reason]
    sites = [site for site in sites if frame in site["stack"]]
    assert sites, profile.summary["sites"]
    return sites[0]


def assert_rest_is_idle(profile, *planted):
    rest = [site for site in real_waits(profile) if not any(f in site["stack"] for f in planted)]
    rest = [site for site in rest if site["reason"] not in ("GIL", "JVM-pause")]
    assert total_us(rest) < 0.2 * profile.summary["duration_ns"] / 1000, rest
    assert profile.summary["stuck"] == []


class TestJava:
    @pytest.fixture(scope="class")
    def java(self, shared_lab):
        return prepare(shared_lab, "java", STEM)

    def test_locks_sleeps_and_waits_are_real_and_spare_threads_are_idle(self, lab, java):
        profile = watch(lab, java, "waits")
        for function in ("Parked.alder", "Parked.birch"):
            site = site_for(profile, function, "futex")
            assert site["lock"] and not site["idle"]
            assert share_of(site, "Parked.larch") >= 0.7
        assert not site_for(profile, "Parked.larch", "timer")["idle"]
        assert not site_of(profile, "Parked.cedar")["idle"]
        assert site_of(profile, "Parked.elm")["idle"]
        assert_rest_is_idle(profile, "alder", "birch", "cedar")
        assert_shown(profile, "ReentrantLock.lock", "Thread.sleep", "Object.wait")

    def test_deadlocks_on_both_kinds_of_lock_are_stuck(self, lab, java):
        # A monitor's waiter wakes 0.6 s into its wait and then each second. This ends in between.
        stuck = watch(lab, java, "deadlocks", 1.6).summary["stuck"]
        for function in ("Parked.hazel", "Parked.maple"):
            assert sum(each["threads"] for each in stuck if function in each["stack"]) == 2

    def test_a_pause_is_blamed_on_the_collector(self, lab, java):
        profile = watch(lab, java, "pauses")
        site = site_for(profile, "Parked.rowan", "JVM-pause")
        assert not site["idle"]
        assert site["causes"][0]["thread"].startswith(("GC Thread", "VM Thread"))
        assert_shown(profile, "GC or other JVM pause")


class TestPython:
    def test_locks_sleeps_and_futures_are_real_and_spare_threads_are_idle(self, lab):
        profile = watch(lab, prepare(lab, "python", STEM), "waits")
        lock, future = (site_for(profile, name, "futex") for name in ("alder", "birch"))
        assert lock["lock"] and not future["lock"]
        for site in (lock, future):
            assert not site["idle"]
            assert share_of(site, "larch") >= 0.7
        assert site_of(profile, "cedar")["blocks_loop"]
        assert not lock["blocks_loop"]
        assert_rest_is_idle(profile, "alder", "birch", "larch", "cedar")

    def test_the_gil_is_blamed_on_its_holder(self, lab):
        profile = watch(lab, prepare(lab, "python", STEM), "hog")
        site = site_for(profile, "willow", "GIL")
        assert not site["idle"]
        assert share_of(site, "rowan") >= 0.6
        assert_shown(profile, "GIL", "rowan")


class TestNode:
    def test_calls_that_block_the_event_loop_are_findings(self, lab):
        os.mkfifo(lab.folder / "fifo")
        target = hold(lab, *prepare(lab, "node", STEM), "fifo")
        # On a busy machine, waits for a CPU can outrank the calls.
        recorder = lab.record("-p", target.pid, "--top", 30)
        target.release()
        target.await_ready()
        profile = recorder.stop()
        for function in ("alder", "birch", "cedar"):
            site = site_of(profile, function)
            assert site["blocks_loop"] and not site["idle"]
        spells = [stall for stall in profile.summary["stalls"] if stall["reason"] == "running"]
        assert [stall["blocks_loop"] for stall in spells if "elm" in stall["stack"]] == [True]
        own = [site for site in real_waits(profile) if site["thread"] not in ("sh", "sleep")]
        assert total_us(site for site in own if not site["blocks_loop"]) < 100_000
        findings = [" ".join(text.split()) for text in re.split(r"\n(?=\S)", profile.stderr)]
        blocked = [
            text
            for text in findings
            if re.match(r"\d+\. (?![^:]*: \S+ (x\d+ )?waits for a CPU)", text)
        ]
        first = [text for text in blocked[:5] if "blocks its event loop" in text]
        for function in ("alder", "birch", "cedar"):
            assert any(f" {function} (" in text for text in first)
