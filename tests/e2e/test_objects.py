"""What threads waited on, and who held it."""

import re
import subprocess
from pathlib import Path

import pytest

from support import wait_until
from support.entries import read_entries

TIMED_OUT, WITH_LIMIT, TO_WRITE = 0x40, 0x80, 0x100
CYCLE = {"first": "second_mutex", "second": "third_rwlock", "third": "first_mutex"}


def names_under(profile, frame):
    """The objects of the sleeps under a frame, with None for those that have none."""
    sleeps = (stack for stack, _ in profile.stacks if frame in stack and stack[-1] == "[sleeping]")
    return {match and match[1] for match in (re.match(r"\[on (.*)\]$", s[-2]) for s in sleeps)}


def objects_under(profile, frame):
    sites = (site for site in profile.summary["sites"] if frame in site["stack"])
    objects = (each for site in sites for each in site["objects"] if each["kind"] != "task")
    return {(each["kind"], each["name"]) for each in objects}


def assert_cycle(profile):
    (cycle,) = profile.summary["deadlocks"]
    tids = {link["thread"]: link["tid"] for link in cycle}
    assert {link["thread"]: link["object"] for link in cycle} == CYCLE
    for link in cycle:
        assert link["holder_tid"] == tids[link["object"].split("_")[0]]


def test_locks_are_named_by_their_variables(lab):
    profile = lab.launch("objects locks", "--objects")
    (unnamed,) = names_under(profile, "take_lock") - {"cache_mutex", "server+0x40"}
    assert re.fullmatch(r"lock#\d+", unnamed)
    assert len(names_under(profile, "take_lock")) == 3
    assert {name for name in names_under(profile, "await_work") if "work" in name} == {"work_ready"}


def test_locks_past_the_limit_are_one_object(lab):
    profile = lab.launch(
        "objects many_locks 5000", "--objects", "--threshold", "1us", "--stack-size", "1k"
    )
    names = names_under(profile, "objects") - {None}
    assert "other locks" in names
    assert len(names) == 4096 + 1


@pytest.mark.parametrize("hook", ["auto", "none"])
def test_sockets_and_sets_of_them(lab, hook):
    profile = lab.launch("objects sockets", "--objects", "--resume-hook", hook)
    address, busy = (f"127.0.0.1:{lab.measured(name)}" for name in ("port", "busy_port"))
    for frame, kind in ("read_reply", "peer"), ("read_request", "client"):
        assert objects_under(profile, frame) == {(kind, address), (kind, "service.sock")}
    assert names_under(profile, "all_idle") == {None}
    assert names_under(profile, "reply_overdue") == {busy}
    assert names_under(profile, "reply_comes") == {busy}


def test_files_that_share_a_descriptor(lab):
    profile = lab.launch("objects files", "--objects")
    assert names_under(profile, "flock") == {f"{lab.folder}/{n}.lock" for n in ("one", "two")}
    assert objects_under(profile, "read_timer") == {("other", "timerfd")}


@pytest.mark.parametrize("ending", [[], ["-d", "0.3"]], ids=["ended", "open"])
def test_pipes_and_children_are_named_by_process(lab, ending):
    script = f"sleep {0.8 if ending else 0.3} | cat"
    profile = lab.record("--objects", *ending, "--", "sh", "-c", script).wait()
    assert names_under(profile, "cat") == {"sleep"}
    assert ending or names_under(profile, "sh") & {"sleep", "cat"}


def test_time_limits_and_writes_are_marked(lab):
    lab.launch("objects limits", "-o", "run.data")
    waits = (wait for wait in read_entries(lab.folder / "run.data").waits if wait.blocked_ns > 2e7)
    flags = [wait.flags & (TIMED_OUT | WITH_LIMIT | TO_WRITE) for wait in waits]
    # The helper threads' two sleeps also run to their limits.
    assert sorted(filter(None, flags)) == [WITH_LIMIT, *[TIMED_OUT | WITH_LIMIT] * 4, TO_WRITE]


def test_a_deadlock_that_is_still_open(lab):
    target = lab.start("objects deadlock")
    assert_cycle(lab.record("-p", target.pid, "-d", "0.3").wait())


@pytest.mark.parametrize(
    ("hook", "inside"), [("auto", ["unshare", "--pid", "--fork"]), ("none", [])]
)
def test_a_deadlock_that_a_signal_ends(lab, hook, inside):
    command = [*inside, "sh", "-c", '"$@"; true', "sh", *lab.command("objects deadlock 200")]
    assert_cycle(lab.record("--resume-hook", hook, "--", *command).wait())


@pytest.mark.parametrize("ending", ["open", "released", "given up"])
def test_a_file_lock_names_its_holder(lab, ending):
    holder = lab.spawn("flock", "-F", "job.lock", "cat", stdin=subprocess.PIPE)
    wait_until(lambda: Path(f"/proc/{holder.pid}/comm").read_text() == "cat\n", "it holds the lock")
    limit = ["-d", "0.3"] if ending == "open" else []
    patience = {"open": "1", "released": "30", "given up": "0.3"}[ending]
    recorder = lab.record(*limit, "--", "flock", "-w", patience, "-E0", "job.lock", "true")
    if ending == "released":
        waiting = f":{(lab.folder / 'job.lock').stat().st_ino} "
        wait_until(lambda: Path("/proc/locks").read_text().count(waiting) == 2, "another waits")
        holder.stdin.close()
    profile = recorder.wait()
    path = f"{lab.folder}/job.lock"
    (site,) = (s for s in profile.summary["sites"] if path in (o["name"] for o in s["objects"]))
    assert (site["holder_tid"], site["holder"]) == (holder.pid, "cat")
