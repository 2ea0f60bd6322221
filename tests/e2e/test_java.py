"""Java's frames, against the virtual machine's own word and against known call paths."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import pytest

from support import paths
from support.expect import about
from support.lab import Target
from support.profile import parse_folded
from support.toolchains import executable

SOURCES = Path(__file__).resolve().parents[1] / "programs/java"
PIPES = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
# Stack traces leave these out, at least in some versions.
HIDDEN = re.compile(r"\$\$Lambda|Thread\.runWith")
MISSING_CALLERS = "[virtual thread's callers]_[j]"
COMPILED = ["-Xbatch", "-XX:CompileCommand=quiet"]
COMPILED += [f"-XX:CompileCommand=inline,Parked*::{method}" for method in ("inner", "draw")]
MODES = {
    "interpreted": ["-Xint"],
    "C1": [*COMPILED, "-XX:TieredStopAtLevel=1"],
    "C2": [*COMPILED, "-XX:-TieredCompilation"],
}


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    program, classes = executable("java"), tmp_path_factory.mktemp("classes")
    sources = SOURCES.glob("*.java")
    subprocess.run([program.with_name("javac"), "-d", classes, *sources], check=True)
    return [program, "-cp", classes]


def has_virtual_threads():
    try:
        banner = subprocess.check_output([executable("java"), "--full-version"], text=True)
    except pytest.skip.Exception:
        return False
    return int(re.search(r"\d+", banner)[0]) >= 21


@contextlib.contextmanager
def perf_map(pid):
    """Gives one name to all of the generated code."""
    path = Path(f"/tmp/perf-{pid}.map")
    mappings = Path(f"/proc/{pid}/maps").read_text()
    ranges = re.findall(r"^(\w+)-(\w+) rwxp", mappings, re.MULTILINE)
    path.write_text("".join(f"{a} {int(b, 16) - int(a, 16):x} mapped\n" for a, b in ranges))
    try:
        yield
    finally:
        path.unlink()


def longest_stacks(text):
    return {stack[0]: stack for stack, _ in sorted(parse_folded(text), key=lambda row: row[1])}


def own_word(lab):
    """Each thread's frames, root first. A native method has a negative line."""
    stacks = defaultdict(list)
    for row in (lab.folder / "stacks").read_text(encoding="utf-8").splitlines():
        thread, method, file, line = row.split()
        if not HIDDEN.search(method):
            stacks[thread].insert(0, f"{method} ({file}:{line})" if int(line) > 0 else method)
    return stacks


def java_frames(stack):
    """From the first frame of Java to the last, with whatever is between them."""
    places = [index for index, frame in enumerate(stack) if frame.endswith("_[j]")]
    frames = stack[places[0] : places[-1] + 1]
    return [re.sub(r"_\[[ji]\]$", "", frame) for frame in frames if not HIDDEN.search(frame)]


@pytest.mark.parametrize("mode", MODES)
def test_parked_threads_match_their_stack_traces(lab, java, mode):
    target = Target(lab.spawn(*java, *MODES[mode], "Parked", **PIPES))
    with perf_map(target.pid):
        lab.record("-p", target.pid, "-d", 0.1, "--lines").wait()
    ours = longest_stacks((lab.folder / "profile.folded").read_text(encoding="utf-8"))
    theirs = own_word(lab)
    assert len(theirs) == 7
    for thread, expected in theirs.items():
        assert "[truncated]" not in ours[thread]
        assert java_frames(ours[thread]) == expected
    for thread, method in (("inlined", "Parked.inner "), ("deoptimised", "Parked$Shape.draw ")):
        (frame,) = (frame for frame in ours[thread] if frame.startswith(method))
        assert frame.endswith("_[j]" if mode == "interpreted" else "_[i]")


def test_a_brief_program_is_named_to_its_last_wait(lab, java):
    profile = lab.record("-o", "brief.data", "--", *java, "Brief").wait()
    produce, main = "Brief.produce_[j]", "Brief.main_[j]"
    assert profile.weight(produce, "Brief.compute_[j]", "[running]") > 10_000
    assert profile.weight(produce, re.compile("JVM_Sleep"), "[sleeping]") >= 85_000
    assert profile.weight(main, "Brief.leave_[j]", "[sleeping]") == about(200_000)

    lab.offcpu("report", "brief.data", "--wakers", "-o", "wakers.folded")
    stacks = parse_folded((lab.folder / "wakers.folded").read_text())
    woken = sum(us for stack, us in stacks if {"Brief.consume_[j]", produce} <= set(stack))
    assert woken >= 0.6 * profile.weight(main, "Brief.consume_[j]", "[sleeping]") > 0


def test_names_hold_while_classes_are_compiled_and_unloaded(lab):
    judgement = paths.follow(lab, "java", "churn", 1.5)
    print(judgement.times, judgement.worst(), sep="\n")
    assert judgement.share(paths.WRONG) == 0
    # The longer offcpu waits for a CPU, the more of the names are in doubt.
    assert judgement.share(paths.WHOLE) > 0.6
    assert len(judgement.made) >= paths.DOORS


def hold_up(recorder):
    """Long enough for classes to be unloaded, and for others to take their addresses."""
    time.sleep(0.3)
    pid = recorder.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    for number, seconds in ((signal.SIGSTOP, 1.5), (signal.SIGCONT, 0)):
        for each in (pid, *map(int, children)):
            os.kill(each, number)
        time.sleep(seconds)


@pytest.mark.parametrize("mode", ["interpreted", "C1"])
def test_a_sample_that_is_read_late_never_gets_a_successors_name(lab, mode):
    def wrap(command):
        return [command[0], *MODES[mode], *command[1:]]

    judgement = paths.follow(lab, "java", "churn", 2.2, wrap, hold_up)
    print(judgement.times, judgement.worst(), sep="\n")
    assert judgement.share(paths.WRONG) == 0
    assert judgement.share(paths.WHOLE) > 0


def test_an_unknown_version_gets_a_note_and_its_perf_map(lab, java):
    """Runs a copy of the virtual machine, with one field renamed in its tables."""
    home, copy = java[0].parents[1], lab.folder / "jdk"
    shutil.copytree(home, copy, copy_function=os.symlink, ignore_dangling_symlinks=True)
    for name in ("bin/java", "lib/libjli.so", "lib/jli/libjli.so", "lib/server/libjvm.so"):
        if (home / name).exists():
            (copy / name).unlink()
            content = (home / name).read_bytes()
            (copy / name).write_bytes(content.replace(b"_pool_holder\0", b"_pool_keeper\0"))
            (copy / name).chmod(0o755)
    target = Target(lab.spawn(copy / "bin/java", *java[1:], "-Xint", "Parked", **PIPES))
    with perf_map(target.pid):
        profile = lab.record("-p", target.pid, "-d", 0.1).wait()
    assert "This version of Java is unknown" in profile.stderr
    assert not profile.weight(re.compile("Parked"))
    assert profile.weight("sleeper", "mapped_[j]", re.compile("JVM_Sleep"))


if has_virtual_threads():

    def test_a_virtual_threads_missing_callers_are_marked(lab, java):
        target = Target(lab.spawn(*java, "Virtual", **PIPES))
        profile = lab.record("-p", target.pid, "-d", 0.2).wait()
        pinned = profile.weight("Virtual.pin_[j]")
        assert pinned == about(profile.summary["duration_ns"] / 1000, 0.3)
        assert profile.weight(MISSING_CALLERS, "Virtual.pin_[j]") == pinned
        assert not profile.weight("[truncated]", "Virtual.pin_[j]")
