"""A run that is left alone keeps its disk bounded, catches stalls, and outlasts failing outputs."""

import fcntl
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from support import about, wait_until

OLD = "20200101T000000.000Z"


def stamps(folder, pattern):
    return sorted(path.name.split("-")[1][:20] for path in folder.glob(pattern))


def test_keep_deletes_old_periods_and_nothing_else(lab):
    target = lab.start("waits dives 1")
    periods = lab.folder / "periods"
    periods.mkdir()
    others = [
        *("p.data", "p-notes.data", f"p-{OLD}.data.bak", f"p-{OLD}.txt", f"pp-{OLD}.data"),
        *(f"p-x-{OLD}.data", f"p-{OLD[:-1]}.data", f"p-{OLD}.trace.json"),
    ]
    link, folder, foreign, busy = (periods / f"p-201{n}{OLD[4:]}.data" for n in range(4))
    for name in (*others, f"p-{OLD}.data", f"p-{OLD}.json", foreign, busy):
        (periods / name).write_text("old")
    link.symlink_to("p-notes.data")
    folder.mkdir()
    os.chown(foreign, 12345, 12345)
    options = ("--every=100ms", "--keep=250ms", "-operiods/p.data", "-operiods/p.json")
    with busy.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        lab.offcpu("-p", target.pid, "-d0.8", *options)

    survivors = {*others, link.name, folder.name, foreign.name, busy.name}
    left = {path.name for path in periods.iterdir()}
    assert left >= survivors
    kept = {name[2:22] for name in left - survivors}
    assert left - survivors == {f"p-{stamp}.{end}" for stamp in kept for end in ("data", "json")}
    assert 1 <= len(kept) <= 3 and OLD not in kept


@pytest.mark.parametrize(("size", "old_periods"), [("250K", 2), ("1B", 0)])
def test_keep_by_size_deletes_whole_periods_oldest_first(lab, size, old_periods):
    old = [f"201{n}{OLD[4:]}" for n in range(4)]
    for stamp in old:
        for ending in ("data", "txt"):
            (lab.folder / f"p-{stamp}.{ending}").write_bytes(bytes(48 * 1024))
    lab.offcpu("--every=1h", "--keep", size, "-op.data", "-op.txt", "--", "true")
    *kept, newest = stamps(lab.folder, "p-*.data")
    assert kept == old[4 - old_periods :] and newest not in old
    assert stamps(lab.folder, "p-*.txt") == [*kept, newest]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--keep=1h", "--keep needs --every"),
        ("--on-stall=1s", "--on-stall needs --every"),
        ("--every=1s --keep=100", "Give it a unit"),
        ("--every=1s --keep=0s", "not a usable"),
        ("--every=1s --on-stall=2m", "limit of 60 periods"),
        ("--every=1s --on-stall=500", "'500' has no unit"),
        ("--every=10s --on-stall=500", "Write 500ms or 500s"),
    ],
)
def test_bad_options_are_refused(lab, options, complaint):
    assert complaint in lab.offcpu(*options.split(), "--", "true", status=125).stderr


@pytest.mark.parametrize(
    ("scenario", "frame", "timer"),
    [("locked", "look_up", "look_up"), ("computing", "rehash", "computing")],
)
def test_stall_longer_than_any_period_is_written_whole(lab, scenario, frame, timer):
    options = ("--every=100ms", "--on-stall=250ms", "-op.data", "-op.folded")
    log = lab.offcpu(*options, "--", *lab.command(f"stalls {scenario} 800")).stderr
    assert "stalled for" in log
    holds = [frame in path.read_text() for path in sorted(lab.folder.glob("p-*.folded"))]
    # An end of the stall may be too short to have a sample.
    assert holds.index(True) in (1, 2) and holds[::-1].index(True) in (1, 2)
    lab.offcpu("report", *sorted(lab.folder.glob("p-*.data")), "-oall.json")
    stall = json.loads((lab.folder / "all.json").read_text())["stalls"][0]
    assert stall["length_ns"] / 1000 == about(lab.measured(timer))


def test_stall_that_never_ends_is_caught_and_calm_is_not(lab):
    target = lab.spawn(*lab.command("stalls locked 100000"))
    recorder = lab.record("-p", target.pid, "--every=100ms", "--on-stall=300ms")
    wait_until(lambda: list(lab.folder.glob("profile-*.folded")), "the stall is written")
    recorder.process.send_signal(signal.SIGINT)
    assert "reader (tid" in recorder.wait().stderr

    log = lab.offcpu("--every=100ms", "--on-stall=300ms", "-op.data", "--", "sleep", "0.5").stderr
    assert "no stall lasted 300 ms" in log
    assert not list(lab.folder.glob("p-*"))


def test_quiet_periods_expire_no_stall(lab):
    older = lab.folder / f"p-{OLD}.folded"
    older.write_text("an earlier stall")
    options = ("--every=100ms", "--on-stall=250ms", "--keep=500ms", "-op.folded")
    lab.offcpu(*options, "--", "sleep", "0.2")
    assert older.exists()
    command = ("sh", "-c", '"$@"; sleep 0.3', "-", *lab.command("stalls locked 400"))
    log = lab.offcpu(*options, "--thread=reader", "--", *command).stderr
    assert any("look_up" in path.read_text() for path in lab.folder.glob("p-*.folded"))
    assert not older.exists() and "--keep deleted 1 older file" in log


def test_periods_follow_a_directory_that_is_replaced(lab):
    folder, moved, elsewhere = (lab.folder / name for name in ("h", "h.old", "elsewhere"))
    folder.mkdir()
    elsewhere.mkdir()
    options = ("--every=100ms", "--keep=1h", "-oh/p.data", "-oh/p.txt")
    recorder = lab.record("-p", lab.spawn("sleep", "60").pid, *options)

    def renew():
        fresh = lab.folder / "fresh"
        fresh.mkdir()
        (fresh / f"p-{OLD}.txt").write_text("old")
        fresh.rename(folder)
        wait_until(lambda: len(stamps(folder, "p-*.txt")) >= 3, "periods reach the new directory")
        assert OLD not in stamps(folder, "p-*.txt")
        lab.offcpu("report", f"h/p-{stamps(folder, 'p-*.txt')[0]}.data", "-oread.txt")

    folder.rename(moved)
    wait_until(lambda: "h/p.data is gone" in recorder.stderr, "the loss is reported")
    assert "Make it again" in recorder.stderr
    renew()
    shutil.rmtree(folder.rename(lab.folder / "doomed"), ignore_errors=True)
    renew()

    link = lab.folder / "link"
    link.symlink_to(elsewhere)
    os.lchown(link, 12345, 12345)
    folder.rename(lab.folder / "last")
    link.rename(folder)
    wanted = recorder.stderr.count("wrote ") + 3
    wait_until(lambda: recorder.stderr.count("wrote ") >= wanted, "periods pass")
    recorder.process.send_signal(signal.SIGINT)
    assert "another user's symbolic link" in recorder.wait(status=125).stderr
    assert not list(elsewhere.iterdir())


def test_full_disk_costs_periods_and_not_the_run(lab):
    target = lab.start("waits dives 1")
    (lab.folder / "small").mkdir()
    mount = 'mount -t tmpfs -o size=256k none small && exec "$@"'
    via = ("unshare", "--mount", "sh", "-c", mount, "-")
    recorder = lab.record("-p", target.pid, "--every=100ms", "-osmall/p.data", via=via)
    small = Path(f"/proc/{recorder.process.pid}/cwd/small")

    def await_periods(count):
        wanted = recorder.stderr.count("wrote ") + count
        wait_until(lambda: recorder.stderr.count("wrote ") >= wanted, "periods pass")

    with pytest.raises(OSError, match="No space"):
        (small / "ballast").write_bytes(bytes(1 << 20))
    await_periods(5)
    (small / "ballast").unlink()
    wait_until(lambda: "work again" in recorder.stderr, "the outputs recover")
    await_periods(2)
    *finished, _ = sorted(small.glob("p-*.data"))[:-1]
    assert all(path.stat().st_size for path in finished)
    lab.offcpu("report", finished[-1], "-oafter.txt")
    recorder.process.send_signal(signal.SIGINT)
    log = recorder.wait().stderr
    assert log.count("No space left on device") == 1
    assert "an output failed in" in log
