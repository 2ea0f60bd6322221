"""Recordings: what is written, what survives, and what `report` makes of it."""

import json
import os
import shutil
import signal
import stat
import time
import zlib
from pathlib import Path

import pytest

from support import about, require_commands
from support.expect import wait_until
from support.lab import OUTPUTS
from support.profile import Profile

DATA = Path(__file__).parent.parent / "data"
NOBODY = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def report(lab, *arguments, **how):
    return Profile(lab.folder, lab.offcpu("report", *OUTPUTS, *arguments, **how).stderr)


def contents(lab, *names):
    return [(lab.folder / name).read_bytes() for name in names]


@pytest.fixture
def recorded(lab):
    """Short waits, one of 120 ms in the middle, and more short ones."""
    return lab.launch("waits flicker 400", "-o", "run.data")


def test_report_equals_the_live_run_without_root_or_the_binary(lab):
    program = shutil.copy(lab.command("family")[0], lab.folder)
    pictures = ("-o", "profile.html", "-o", "profile.svg", "-o", "profile.txt")
    names = [*OUTPUTS[1::2], *pictures[1::2]]
    lab.record(*pictures, "-o", "run.data", "--", program, "generations").wait()
    live = contents(lab, *names)
    for name in (program, *names):
        (lab.folder / name).unlink()
    for path in (lab.folder, lab.folder / "run.data"):
        os.chown(path, 65534, 65534)
    lab.binary = shutil.copy(lab.binary, lab.folder)
    assert report(lab, *pictures, "run.data", via=NOBODY).weight("main", "after_exec") > 0
    assert contents(lab, *names) == live


def test_default_outputs_and_the_earlier_recording(lab):
    lab.offcpu("--", "true")
    (first,) = contents(lab, "offcpu.data")
    lab.offcpu("--", "no-such-command", status=127)
    lab.offcpu("--", "sleep", "0.01")
    assert contents(lab, "offcpu.data.old") == [first]
    assert stat.S_IMODE((lab.folder / "offcpu.data").stat().st_mode) == 0o600
    assert (lab.folder / "offcpu.html").exists()


def test_wait_length_filters(lab, recorded):
    long = report(lab, "run.data", "--min-wait", "110ms")
    assert long.weight("stall") == about(lab.measured("stall"), 0.02)
    assert long.weight("breathe", "[sleeping]") < 0.5 * lab.measured("breathe")
    short = report(lab, "run.data", "--max-wait", "110ms")
    assert short.weight("stall", "[sleeping]") == 0
    assert short.weight("breathe") == about(lab.measured("breathe"), 0.4)


def test_windows_clip_waits_and_add_up(lab):
    whole = lab.launch("family after_exec 400", "-o", "run.data").weight()
    middle = report(lab, "run.data", "--from", "200ms", "--to", "300ms")
    assert middle.weight("after_exec") == about(100_000, 0.01, 100)
    assert middle.summary["duration_ns"] == 100_000_000
    before = report(lab, "run.data", "--to", "250ms").weight()
    assert before + report(lab, "run.data", "--from", "250ms").weight() == about(whole, 0, 20)
    lab.offcpu("report", "run.data", "--from", "1h", status=125)
    lab.offcpu("report", "run.data", "--from", "2ms", "--to", "1ms", status=125)


def test_several_files_merge(lab):
    first = lab.launch("waits dives 20", "-o", "a.data").weight()
    second = lab.launch("family generations", "-o", "b.data").weight()
    merged = report(lab, "a.data", "b.data")
    assert merged.weight() == about(first + second, 0, 10)
    assert merged.weight("dive") == about(lab.measured("dives"), 0.2)
    assert merged.weight("in_parent") == about(lab.measured("in_parent"))
    shutil.copy(lab.folder / "a.data", lab.folder / "copy.data")
    assert "same recording" in lab.offcpu("report", "a.data", "copy.data", status=125).stderr


def test_two_runs_on_one_process_list_its_threads_once(lab):
    target = lab.start("threads crew")
    for name in ("a.data", "b.data"):
        lab.offcpu("-p", target.pid, "-d", "50ms", "-o", name)
    assert len(report(lab, "a.data", "b.data").threads) == 3


def test_recording_is_read_from_a_pipe(lab, recorded):
    live = contents(lab, "profile.folded")
    piped = lab.run("sh", "-c", 'cat run.data | "$0" report - -o - --format folded', lab.binary)
    assert [piped.stdout.encode()] == live


def test_recording_of_a_killed_run_opens_with_names(lab):
    target = lab.start("waits intermission")
    recorder = lab.record("-p", target.pid, "-o", "run.data")
    target.release()
    target.await_ready()

    def has_the_open_wait():
        saved = report(lab, "run.data")
        return saved.weight("main", "intermission", "await_start", "read") > 1_000_000

    wait_until(lambda: (lab.folder / "run.data").exists() and has_the_open_wait(), "it flushes")
    recorder.process.kill()
    recorder.process.wait()
    saved = report(lab, "run.data")
    assert "incomplete" in saved.stderr
    assert not saved.summary["complete"]
    assert saved.weight("main", "after_waking") == about(lab.measured("after_waking"))
    saved.assert_adds_up()
    target.finish()


def test_damage_is_reported_and_what_precedes_it_is_kept(lab):
    lab.launch("family after_exec 1200", "-o", "run.data")
    data = bytearray((lab.folder / "run.data").read_bytes())
    data[-3] ^= 1
    (lab.folder / "run.data").write_bytes(data)
    saved = report(lab, "run.data")
    assert "damaged" in saved.stderr
    assert 500_000 < saved.weight() < 1_200_000


def newer_header():
    start = b"\x89OFFCPU\n" + (3).to_bytes(4, "little")
    return start + zlib.crc32(start).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "not an offcpu recording"),
        (b"main;work 12\n" * 9, "not an offcpu recording"),
        (b"PERFILE2" + bytes(100), "perf"),
        (newer_header(), "newer"),
        (b"\x89OFFCPU\n\x01", "damaged"),
    ],
    ids=["empty", "text", "perf", "newer", "stub"],
)
def test_file_that_cannot_be_read_says_why(lab, data, words):
    (lab.folder / "bad.data").write_bytes(data)
    assert words in lab.offcpu("report", "bad.data", status=125).stderr
    assert not (lab.folder / "offcpu.html").exists()


def test_version_1_recording_still_opens(lab):
    """The expected stacks are from the live run that made the file. Never regenerate either."""
    saved = report(lab, DATA / "version-1.data", "--lines")
    expected = (DATA / "version-1.folded").read_text().splitlines()
    assert sorted((lab.folder / "profile.folded").read_text().splitlines()) == sorted(expected)
    assert saved.summary["complete"]
    saved.assert_adds_up()


def read_periods(lab):
    return [json.loads(path.read_text()) for path in sorted(lab.folder.glob("profile-*.json"))]


def test_periods_have_no_gap_and_count_nothing_twice(lab):
    sleeper, busy = lab.start("waits dives 1"), lab.start("waits flicker 1200")
    pids = f"{sleeper.pid},{busy.pid}"
    recorder = lab.record("-p", pids, "--every", "200ms", "-o", "run.data", "--label", "env=test")
    busy.finish()
    wait_until(lambda: len(read_periods(lab)) >= 4, "four periods are written")
    recorder.process.send_signal(signal.SIGINT)
    recorder.wait()

    periods = read_periods(lab)
    for earlier, later in zip(periods, periods[1:], strict=False):
        assert earlier["began_unix_ns"] + earlier["duration_ns"] == later["began_unix_ns"]
    for period, path in zip(periods, sorted(lab.folder.glob("profile-*.folded")), strict=True):
        (thread,) = (thread for thread in period["threads"] if thread["pid"] == sleeper.pid)
        assert thread["sleeping_ns"] == period["duration_ns"]
        assert thread["waits"] == (period is periods[0])
        assert "main;dives;await_start" in path.read_text()

    merged = report(lab, *sorted(lab.folder.glob("run-*.data")))
    merged.assert_adds_up()
    assert merged.summary["duration_ns"] == sum(period["duration_ns"] for period in periods)
    assert len(merged.threads) == 2
    assert merged.weight("stall") == about(lab.measured("stall"), 0.02)
    assert merged.weight("breathe") == about(lab.measured("breathe"), 0.25)


def test_duration_that_is_a_multiple_of_the_period_adds_no_empty_one(lab):
    target = lab.start("waits dives 1")
    began = time.time_ns()
    lab.record("-p", target.pid, "--every", "500ms", "-d", "1s").wait()
    periods = read_periods(lab)
    assert len(periods) == 2
    assert began < periods[0]["began_unix_ns"] < time.time_ns()


def test_signal_is_heard_when_periods_take_longer_than_they_last(lab):
    require_commands("strace")
    # Between one period's end and the next one's first step, offcpu calls uname once.
    slowly = ("strace", "-D", "-o", "calls", "-e", "uname", "-e", "inject=uname:delay_exit=150ms")
    target = lab.start("waits dives 1")
    recorder = lab.record("-p", target.pid, "--every", "100ms", via=slowly)
    wait_until(lambda: len(read_periods(lab)) >= 3, "three periods are written")
    recorder.stop(signal.SIGTERM)
    assert all(period["duration_ns"] >= 150e6 for period in read_periods(lab))


@pytest.mark.parametrize("label", ["novalue", "=x", "state=x"])
def test_bad_label_is_refused(lab, label):
    assert "--label" in lab.offcpu("--label", label, "--", "true", status=125).stderr
