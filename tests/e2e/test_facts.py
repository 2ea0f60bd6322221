"""What a recording says of its processes and of itself: arguments, creators, rivals, ending."""

import re
import subprocess
import sys

import pytest

from support.entries import read_entries

DATA = ("-o", "run.data")
SECRET = "hunter2"


def facts_of(lab):
    return read_entries(lab.folder / "run.data")


def start_family(lab):
    """A shell with two children."""
    script = "sleep 60 & sleep 61 & echo; wait"
    shell = lab.spawn("sh", "-c", script, SECRET, stdout=subprocess.PIPE)
    shell.stdout.readline()
    return shell


def test_brief_processes_have_their_arguments_and_forks_their_parents(lab):
    script = "for n in 1 2 3; do /bin/true step $n; done; (:); echo $$"
    pid = int(lab.offcpu(*DATA, "--", "sh", "-c", script).stdout)
    facts = facts_of(lab)
    steps = [f"/bin/true step {n}" for n in (1, 2, 3)]
    assert sorted(facts.commands) == steps + 5 * [f"sh -c {script}"]
    assert (facts.launched_pid, facts.ending) == (pid, "targets gone")


def test_long_arguments_are_cut_and_marked(lab):
    lab.offcpu(*DATA, "--", "/bin/true", "a\nb", "x" * 5000)
    assert facts_of(lab).commands == [("/bin/true a b " + "x" * 5000)[:2048] + "…"]


def test_a_thread_knows_the_thread_that_created_it(lab):
    script = """
import threading
def descend(depth):
    print(threading.get_native_id())
    if depth:
        child = threading.Thread(target=descend, args=[depth - 1])
        child.start()
        child.join()
descend(2)
"""
    output = lab.offcpu(*DATA, "--", sys.executable, "-c", script).stdout
    first, second, third = map(int, output.split())
    creators = {thread.tid: thread.creator for thread in facts_of(lab).threads}
    assert creators == {first: 0, second: first, third: second}


def test_every_period_has_the_arguments_of_a_process_that_existed(lab):
    shell = start_family(lab)
    lab.offcpu(*DATA, "-p", shell.pid, "--every", "200ms", "-d", "600ms")
    periods = [read_entries(path) for path in sorted(lab.folder.glob("run-*.data"))]
    *earlier, last = (period.ending for period in periods)
    assert (set(earlier), last) == ({"period"}, "duration")
    for period in periods:
        assert period.commands == [" ".join(shell.args)]
        assert (period.launched_pid, period.skipped_children) == (0, 2)


def test_tree_skips_no_children_and_a_signal_is_the_ending(lab):
    lab.record(*DATA, "--tree", "-p", start_family(lab).pid).stop()
    facts = facts_of(lab)
    assert {"sleep 60", "sleep 61"} < set(facts.commands)
    assert (facts.skipped_children, facts.ending) == (0, "signal")


@pytest.mark.parametrize("launched", [True, False])
def test_no_arguments_leaves_them_out_everywhere(lab, launched):
    outputs = [f"--output=run.{ending}" for ending in ("data", "html", "svg", "json", "txt")]
    if launched:
        target = ("--", "sh", "-c", f"sh -c 'sleep 0.05; :' {SECRET} | cat")
    else:
        target = ("--tree", "-d", "100ms", "-p", start_family(lab).pid)
    run = lab.offcpu("--no-arguments", *outputs, *target)
    strings = facts_of(lab).strings
    assert "sh" in strings
    assert SECRET not in "".join(strings) + run.stderr
    for path in lab.folder.glob("run.*"):
        assert SECRET.encode() not in path.read_bytes()


def test_a_wait_for_the_cpu_names_the_task_that_had_it(lab):
    profile = lab.attach("states rivals 3", "--objects")
    waited = profile.weight("rival", "[runnable]")
    # On a busy machine, other programs take their turns on that CPU too.
    assert profile.weight("rival", re.compile(r"^\[on "), "[runnable]") > 0.8 * waited
    assert profile.weight("rival", "[on rival]", "[runnable]") > 0.05 * waited
    assert profile.weight(re.compile(r"^\[on swapper")) == 0
