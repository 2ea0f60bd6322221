"""Windows by the clock and the critical path, through the command line."""

import json
import os
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import pytest

from support.profile import parse_folded

# The path goes through the 0.3 s and the 0.1 s, and not through `aside`.
RACE = "./first 0.3 & ./aside 0.15; wait; ./last 0.1"
PIPELINE = "dd if=/dev/zero bs=512 count=100000 status=none | cat | md5sum >/dev/null"


def folded(lab, *options):
    return parse_folded(lab.offcpu("report", "-o", "-", "--format", "folded", *options).stdout)


def total_us(stacks, thread=None):
    return sum(weight for stack, weight in stacks if thread in (None, stack[0]))


def race(lab, *options):
    for name in "first", "aside", "last":
        (lab.folder / name).symlink_to("/bin/sleep")
    return lab.record("-o", "run.data", *options, "--", "sh", "-c", RACE).wait()


def thread_named(profile, name):
    return next(thread for thread in profile.threads if thread["comm"] == name)


def test_a_time_of_day_is_the_same_window_as_its_offset(lab):
    lab.env["TZ"] = "IST-5:30"
    began_ns = race(lab).summary["began_unix_ns"]
    zone = timezone(timedelta(hours=5, minutes=30))

    def clock(offset_ms, form):
        seconds, ns = divmod(began_ns + offset_ms * 10**6, 10**9)
        return f"{datetime.fromtimestamp(seconds, zone):{form}}.{ns:09}"

    window = ("--from", clock(100, "%T"), "--to", clock(250, "%F %T"))
    assert folded(lab, "run.data", *window) == folded(lab, "run.data", "--from=.1", "--to=.25")
    both = lab.offcpu("diff", "run.data", "run.data", *window, "-o", "-", "--format", "folded")
    before = sum(int(line.split()[-2]) for line in both.stdout.splitlines())
    assert before == pytest.approx(total_us(folded(lab, "run.data", *window)), abs=5)

    late = lab.offcpu("report", "run.data", "--from", clock(3_600_000, "%T"), status=125)
    assert f"run.data covers {clock(0, '%F %T')[:-6]} +0530" in late.stderr


def test_a_live_run_that_misses_the_time_is_still_written(lab):
    profile = race(lab, "--to", "2001-01-01 12:00")
    assert "is outside the recording" in profile.stderr
    assert total_us(folded(lab, "run.data"), "first") > 290_000


def test_critical_path_leaves_out_what_ran_beside_it(lab):
    profile = race(lab, "--critical-path")
    assert "Only the critical path is shown" in profile.stderr
    assert profile.weight("first") > 290_000
    assert profile.weight("last") > 95_000
    assert profile.weight("aside") == 0
    shell_us = thread_named(profile, "sh")["lifetime_ns"] / 1000
    assert total_us(profile.stacks) == pytest.approx(shell_us, rel=0.001)

    both = lab.offcpu("diff", "run.data", "run.data", "--critical-path", "-o-", "--format=folded")
    assert "first;" in both.stdout
    assert "aside;" not in both.stdout

    window = folded(lab, "run.data", "--critical-path", "--from=100ms", "--to=200ms")
    assert total_us(window) == pytest.approx(100_000, abs=5)
    picked = folded(lab, "run.data", "--critical-path", "--thread=aside")
    assert total_us(picked, "aside") > 145_000
    assert total_us(picked, "first") == 0


def test_critical_path_in_the_trace_and_the_page(lab):
    race(lab)
    outputs = ("-o", "out.trace.json", "-o", "out.html")
    lab.offcpu("report", "run.data", "--critical-path", "--thread=sh", *outputs)
    events = json.loads((lab.folder / "out.trace.json").read_text())["traceEvents"]
    steps = [event for event in events if event["cat"] == "path"]
    assert [step["name"] for step in steps if step["name"] != "sh"] == ["first", "last"]
    for step, following in pairwise(steps):
        assert step["ts"] + step["dur"] == pytest.approx(following["ts"], abs=0.002)
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    longest = max((e for e in events if e["cat"] == "sleeping"), key=lambda e: e["dur"])
    assert names[longest["pid"]] == "./first 0.3"
    page = (lab.folder / "out.html").read_text()
    assert '"first"' in page
    assert '"aside"' not in page


def test_critical_path_of_a_fast_pipeline_adds_up(lab):
    profile = lab.record("--critical-path", "--", "sh", "-c", PIPELINE).wait()
    shell_us = thread_named(profile, "sh")["lifetime_ns"] / 1000
    assert total_us(profile.stacks) == pytest.approx(shell_us, rel=0.001)
    assert profile.weight("md5sum") > 0


def test_critical_path_is_refused_before_recording(lab):
    attached = lab.offcpu("--critical-path", "-p", os.getpid(), status=125)
    assert "--thread" in attached.stderr
    both = ",".join(str(lab.spawn("sleep", "30").pid) for _ in range(2))
    several = lab.offcpu("--critical-path", "--thread=*", "-p", both, "-d", "1s", status=125)
    assert "matches 2" in several.stderr
    assert not (lab.folder / "offcpu.data").exists()
    lab.offcpu("--critical-path", "--every=1s", "--", "touch", "ran", status=125)
    assert not (lab.folder / "ran").exists()


def test_two_runs_have_no_one_path(lab):
    for name in "a.data", "b.data":
        lab.offcpu("-o", name, "--", "true")
    merged = lab.offcpu("report", "a.data", "b.data", "--critical-path", status=125)
    assert "different runs" in merged.stderr


def test_a_path_without_an_end_loses_no_recording(lab):
    options = ("--critical-path", "--thread=nobody", "-o", "run.data")
    assert "matches 0" in lab.offcpu(*options, "--", "sleep", "0.1", status=125).stderr
    assert total_us(folded(lab, "run.data"), "sleep") > 95_000
