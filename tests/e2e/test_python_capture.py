"""BPF reads Python's frames with every kind of stack, in any thread, and outlives the process."""

import re
import subprocess

import pytest

from support import about
from support.lab import LAYOUTS, Target
from support.toolchains import executable

PRELUDE = """
import os, sys, threading, time

def nap(name, seconds):
    start = time.monotonic()
    time.sleep(seconds)
    with open(os.environ["WORKLOAD_REPORT"], "a") as report:
        print(name, int((time.monotonic() - start) * 1e6), file=report)

def hold():
    print("ready", flush=True)
    sys.stdin.readline()
"""
THREADS = """
def first_wait():
    nap("first_wait", 0.1)

def grind():
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        sum(range(1000))

def hand_over():
    lock.release()

def work():
    sorted([0], key=lambda _: first_wait())
    grind()
    hand_over()

def await_worker():
    lock.acquire()

lock = threading.Lock()
lock.acquire()
hold()
threading.Thread(target=work).start()
await_worker()
grind()
"""
BRIEF = """
def größe():
    nap("brief", 0.01)

def forked():
    nap("forked", 0.01)

for _ in range(3):
    if not os.fork():
        forked()
        os._exit(0)
    os.wait()
größe()
os._exit(0)
"""
# The scripts get pids and mounts of their own, as in a container.
CONTAINED = ("unshare", "--pid", "--fork", "--mount", "sh", "-c")


def frame(name):
    return f"{name} (app.py)_[j]"


def script(lab, body):
    (lab.folder / "app.py").write_text(PRELUDE + body)
    return [executable("python"), "-S", "app.py"]


def start(lab, body):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return Target(lab.spawn(*script(lab, body), **pipes))


def attach(lab, body, *options):
    target = start(lab, body)
    recorder = lab.record("-p", target.pid, *options)
    target.finish()
    return recorder.wait()


@pytest.mark.parametrize("option", [*LAYOUTS, "--resume-hook=none"])
def test_waits_wakers_and_samples_of_a_new_thread(lab, option):
    profile = attach(lab, THREADS, option, "--wakers", "-F", "499")
    waited = profile.weight(
        frame("work"), re.compile("<lambda> "), frame("first_wait"), frame("nap")
    )
    assert waited == about(lab.measured("first_wait"))
    # Under --per-thread, a busy machine may open a new thread's events too late.
    for caller in ["<module>"] if option == "--per-thread" else ["<module>", "work"]:
        running = profile.weight(frame(caller), frame("grind"), "[running]")
        assert running == lab.about_cpu_time(150_000, 0.4)
    assert profile.weight(frame("await_worker"), "[sleeping]", frame("hand_over")) >= 240_000


def test_brief_processes_have_names_after_they_have_gone(lab):
    """The first run is long enough for the executable to be recognised."""
    command = script(lab, BRIEF)
    runs = '"$0" -S -c "import time; time.sleep(0.4)"; for n in 1 2 3 4 5; do "$0" "$@"; done'
    profile = lab.record("--", *CONTAINED, runs, *command).wait()
    assert profile.weight(frame("<module>"), frame("größe"), frame("nap")) >= 50_000
    assert profile.weight(frame("<module>"), frame("forked"), frame("nap")) >= 150_000
    assert profile.weight("[unknown]_[j]", "[sleeping]") == 0


def test_wait_that_is_open_at_the_end(lab):
    target = start(lab, "hold()")
    profile = lab.record("-p", target.pid, "-d", "0.2").wait()
    assert profile.weight(frame("<module>"), frame("hold"), "[sleeping]") >= 150_000


def test_stack_past_the_limit_keeps_its_leaf_and_says_so(lab):
    body = "def dive(n):\n    dive(n - 1) if n else nap('deep', 0.1)\nhold()\ndive(400)"
    profile = attach(lab, body)
    deep = profile.weight("[truncated]", frame("dive"), frame("dive"), frame("nap"))
    assert deep == about(lab.measured("deep"))
    assert profile.weight(frame("<module>"), frame("nap")) == 0
