"""One slow event among many quick ones: when was it, and why?"""

import re
import subprocess
import time

import pytest

from support import about
from support.answers import assert_shown, assert_time_shown, began_us, hold, share_of, to_its_end
from support.servers import Redis


def longest_stall(profile, reason):
    stalls = [stall for stall in profile.summary["stalls"] if stall["reason"] == reason]
    assert stalls, profile.summary["stalls"]
    return stalls[0]


def test_one_request_in_500_finds_a_lock_held(lab, program):
    profile = to_its_end(lab, hold(lab, *program("locks.c"), "one_in_500"))
    stall = longest_stall(profile, "futex")
    assert "alder" in stall["stack"]
    assert stall["object"] == "tigris"
    assert stall["length_ns"] / 1000 == about(lab.measured("one_in_500"))
    assert began_us(profile, stall) == pytest.approx(lab.measured("began"), abs=20_000)
    assert share_of(stall, "larch") >= 0.9
    assert not [
        stall
        for stall in profile.summary["stalls"]
        if "maple" in stall["stack"] and stall["reason"] == "timer"
    ]
    assert_shown(profile, "alder", "tigris", "larch")
    assert_time_shown(profile, stall)


def test_a_holder_that_waits_for_a_child_is_named(lab, program):
    profile = to_its_end(lab, hold(lab, *program("locks.c"), "second_hand"), "--tree")
    assert share_of(longest_stall(profile, "futex"), "nanosleep") >= 0.5
    assert_shown(profile, "alder", "tigris", "by way of heron", "fern")


def test_one_request_in_500_computes(lab, program):
    profile = to_its_end(lab, hold(lab, *program("io.c"), "one_in_500"))
    stall = longest_stall(profile, "running")
    assert stall["thread"] == "heron"
    assert "larch" in stall["stack"]
    assert stall["length_ns"] / 1000 == about(lab.measured("larch"))
    assert_shown(profile, "larch")
    assert_time_shown(profile, stall)


def test_a_script_stalls_redis(lab):
    """The script spins until Redis's own clock has moved on by 300 ms."""
    script = """
        local function now() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end
        local start = now()
        while now() < start + 3e5 do for i = 1, 1e5 do end end
        return now() - start"""
    with Redis(lab) as server:
        client = ("redis-cli", "-s", server.socket)
        lab.spawn(*client, "-r", -1, "-i", 0.005, "ping", stdout=subprocess.DEVNULL)
        recorder = lab.record("-p", server.pid)
        time.sleep(0.4)
        took_us = int(lab.run(*client, "eval", script, 0).stdout)
        time.sleep(0.2)
        profile = recorder.stop()
    stall = longest_stall(profile, "running")
    assert stall["tid"] == server.pid
    assert stall["length_ns"] / 1000 == about(took_us, share=0.2)
    assert re.search("lua|eval", stall["stack"])
    assert re.search("lua|eval", profile.stderr)
    assert_time_shown(profile, stall)
