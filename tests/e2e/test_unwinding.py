"""Stacks that are hard to unwind, each in a small program whose true stack is known."""

import os
import platform
import re
import subprocess
from pathlib import Path

import pytest

from support import require, require_commands, wait_until
from support.real import build_go, rooted_share

SOURCES = Path(__file__).resolve().parents[1] / "programs/unwinding"
CC = ("gcc", "-O2", "-g", "-D_GNU_SOURCE", "-fno-optimize-sibling-calls", "-fno-builtin")
NO_EH_FRAME = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
# The programs wait for 200 ms. A busy machine only makes that longer.
MOMENT_US = 150_000
START = ("_start", "main", "outer")


def build_relay(lab, name, size, *flags):
    lab.run(*CC, f"-DNAME={name}", f"-DBYTES={size}", *flags, SOURCES / "relay.c")


def build_shapes(lab, *flags, name="shapes"):
    require_commands("gcc")
    only_frame_pointer = ("-g0", "-fno-omit-frame-pointer", *NO_EH_FRAME)
    build_relay(lab, "without_tables", 40, "-c", *only_frame_pointer)
    sources = (SOURCES / "shapes.c", "relay.o")
    lab.run(*CC, "-fomit-frame-pointer", "-pthread", *flags, *sources, "-o", name)
    return lab.folder / name


def launch(lab, *command, options=()):
    return lab.record(*options, "--", *command).wait()


def assert_waits_under(profile, *frames):
    assert profile.weight(*frames) >= MOMENT_US
    assert profile.weight("[truncated]", frames[-1]) == 0


def calls(profile, *frames):
    """The weight of the stacks that hold these frames with nothing between them."""
    wanted = f";{';'.join(frames)};"
    return sum(weight for stack, weight in profile.stacks if wanted in ";".join(stack))


@pytest.mark.parametrize(
    ("shape", "frames"),
    [
        ("in_signal", (*START, "in_signal", "handler", "rest")),
        ("realigned", (*START, "realigned", "rest")),
        ("mixed", (*START, "mixed", "without_tables", "plain", "rest")),
        ("main_exits", ("survivor", "rest")),
        ("spawns", (*START, "spawns", re.compile("posix_spawn"))),
        ("vforks", (*START, "vforks", re.compile("vfork$"))),
    ],
)
def test_wait_has_every_caller(lab, shape, frames):
    assert_waits_under(launch(lab, build_shapes(lab), shape), *frames)


@pytest.mark.parametrize("flags", ["-no-pie", "-static", "-static-pie", "-Wl,--no-eh-frame-hdr"])
def test_ways_of_linking(lab, flags):
    profile = launch(lab, build_shapes(lab, flags), "in_signal")
    assert_waits_under(profile, *START, "in_signal", "handler", "rest")


@pytest.mark.parametrize("separate", [False, True], ids=["in-place", "in-debug-file"])
def test_debug_frame(lab, separate):
    program = build_shapes(lab, *NO_EH_FRAME)
    if separate:
        lab.run("objcopy", "--only-keep-debug", program, "shapes.debug")
        lab.run("objcopy", "--strip-debug", "--add-gnu-debuglink=shapes.debug", program)
    assert (".debug_frame" in lab.run("readelf", "-SW", program).stdout) != separate
    assert_waits_under(launch(lab, program, "plain"), *START, "plain", "rest")


def test_program_without_any_table(lab):
    profile = launch(lab, build_shapes(lab, "-g0", *NO_EH_FRAME), "plain")
    assert calls(profile, "main", "outer", "plain", "rest") >= MOMENT_US
    assert_waits_under(profile, *START, "plain", "rest")


@pytest.mark.parametrize(
    ("shape", "leaf"), [("in_vdso", "clock_gettime"), ("in_plt", r"plt|^shapes\+0x")]
)
def test_running_in_stubs(lab, shape, leaf):
    profile = launch(lab, build_shapes(lab), shape, options=("-F", 2000))
    running = profile.weight("[running]")
    assert profile.weight(*START, shape, re.compile(leaf), "[running]") > 0
    assert profile.weight(*START, shape, "[running]") >= 0.8 * running
    assert profile.weight("[truncated]", "[running]") <= 0.02 * running


def test_libraries_that_come_and_go(lab):
    program = build_shapes(lab)
    for name, size in (("first", 24), ("second", 104)):
        build_relay(lab, name, size, "-shared", "-fPIC", "-o", f"{name}.so")
    profile = launch(lab, program, "unloaded", "first", "second")
    for name in ("first", "second"):
        assert calls(profile, "main", "outer", "unloaded", name, "rest") >= MOMENT_US


def test_exec_from_another_thread(lab):
    successor = build_shapes(lab, "-no-pie", name="successor")
    profile = launch(lab, build_shapes(lab), "thread_execs", successor, "plain")
    assert_waits_under(profile, "successor", *START, "plain", "rest")


def test_32_bit_process_keeps_times_and_kernel_frames(lab):
    require(platform.machine() == "x86_64", "x86-64")
    require_commands("gcc")
    lab.run(*CC, "-m32", "-nostdlib", "-static", "-fno-pie", SOURCES / "sleep32.c", "-o", "sleep32")
    try:
        lab.run("./sleep32")
    except OSError:
        pytest.skip("needs a kernel that runs 32-bit programs")
    profile = launch(lab, "./sleep32")
    assert profile.weight("sleep32", re.compile(r"nanosleep.*_\[k\]"), "[sleeping]") >= 250_000
    profile.assert_adds_up()


def eu_stack(lab, pid):
    """The main thread's frames from the root, as (file, offset in it, name or "")."""
    listing = lab.run("eu-stack", "-1", "--raw", "--module", "--build-id", "-p", pid).stdout
    frame = r"^#\d+ +0x\w+ +(?:(\S+) )?- (\S+)\n +\[\w*\]@0x\w+\+(0x\w+)"
    found = re.findall(frame, listing, re.MULTILINE)
    assert len(found) == listing.count("\n#"), listing
    return [(file, int(offset, 16), name) for name, file, offset in reversed(found)]


def addr2line(lab, file, offset):
    """The function that holds the place, not those inlined into it."""
    return lab.run("addr2line", "-fie", file, hex(offset)).stdout.splitlines()[-2]


def names_at(lab, file, offset):
    """Every symbol whose size covers the place, which tells aliases from wrong names."""
    rows = re.findall(
        r"^(\w+) (\w+) \w ([^@\n]+)",
        lab.run("nm", "-S", file).stdout + lab.run("nm", "-SD", file).stdout,
        re.MULTILINE,
    )
    return {name for start, size, name in rows if 0 <= offset - int(start, 16) < int(size, 16)}


def assert_agrees_with_references(lab, pid, thread, program=None):
    profile = lab.record("-d", "200ms", "-t", pid).wait()
    stack = max((row for row in profile.stacks if row[0][0] == thread), key=lambda row: row[1])[0]
    ours = [name for name in stack[1:-1] if not name.endswith(("_[k]", "_[i]"))]
    theirs = eu_stack(lab, pid)
    assert len(ours) == len(theirs), (ours, theirs)
    for name, (file, offset, reference) in zip(ours, theirs, strict=True):
        if file == str(program):
            assert name == addr2line(lab, file, offset)
        if "+0x" in name:
            assert name.startswith(f"{Path(os.path.realpath(file)).name}+0x")
            assert not names_at(lab, file, offset)
        elif name != reference.split("@")[0]:
            # Symbol tables have aliases, and debug files have the name in the source.
            assert name in names_at(lab, file, offset) | {addr2line(lab, file, offset)}


def await_sleep(pid):
    stat = Path(f"/proc/{pid}/stat")
    wait_until(lambda: stat.read_text().rpartition(") ")[2][0] == "S", "the program sleeps")


@pytest.mark.parametrize("shape", ["plain", "in_signal", "realigned", "mixed"])
def test_agrees_with_eu_stack_and_addr2line(lab, shape):
    require_commands("eu-stack", "addr2line", "nm")
    program = build_shapes(lab)
    parked = lab.spawn(program, shape, env={**lab.env, "PARKED": "1"}, stdout=subprocess.PIPE)
    assert parked.stdout.readline() == b"parked\n"
    await_sleep(parked.pid)
    assert_agrees_with_references(lab, parked.pid, "shapes", program)


def test_agrees_with_eu_stack_on_a_stripped_program(lab):
    require_commands("eu-stack", "addr2line", "nm")
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    parked = lab.spawn("bash", "-c", "f() { echo parked; read -r; }; f", **pipes)
    assert parked.stdout.readline() == b"parked\n"
    await_sleep(parked.pid)
    assert_agrees_with_references(lab, parked.pid, "bash")


@pytest.mark.parametrize(
    "flags",
    [(), ("-ldflags=-s -w",), ("-ldflags=-s -w", "-buildmode=pie")],
    ids=["plain", "stripped", "pie"],
)
def test_go(lab, flags):
    profile = launch(lab, build_go(lab, SOURCES / "waits.go", *flags))
    # Symbol tables, unlike Go's own, add the calling convention to assembly functions.
    goexit, mcall = (re.compile(rf"^runtime\.{name}(\.abi0)?$") for name in ("goexit", "mcall"))
    assert_waits_under(profile, goexit, "runtime.main", "main.main", "main.inKernel")
    assert profile.weight(mcall, "runtime.park_m", "runtime.schedule", "[sleeping]") >= MOMENT_US
    assert all(not mcall.match(name) for stack, _ in profile.stacks for name in stack[2:])
    in_leaf = profile.weight("main.frameless")
    assert calls(profile, "main.main", "main.compute", "main.frameless") >= 0.9 * in_leaf > 0


@pytest.mark.parametrize("mode", ["exe", "pie"])
def test_stripped_go_with_c(lab, mode):
    require_commands("gcc")
    flags = ("-ldflags=-s -w", f"-buildmode={mode}", SOURCES / "native_c.go")
    profile = launch(lab, build_go(lab, SOURCES / "native.go", *flags))
    assert_waits_under(profile, "main.main", "runtime.asmcgocall", "usleep")
    assert_waits_under(profile, "runtime.goexit", "main.main", "runtime.cgocall", "main.calledBack")


@pytest.mark.parametrize("mode", ["-Xint", "-XX:TieredStopAtLevel=1", "-XX:-TieredCompilation"])
def test_java_skips_no_frame(lab, mode):
    require_commands("java", "javac")
    lab.run("javac", "-d", lab.folder, SOURCES / "Nested.java")
    whole_frames = ("-Xbatch", "-XX:-Inline")
    profile = launch(lab, "java", mode, *whole_frames, "-cp", lab.folder, "Nested")
    asleep = [row for row in profile.stacks if row[0][0] == "nested" and row[0][-1] == "[sleeping]"]
    stack = max(asleep, key=lambda row: row[1])[0]
    assert "[truncated]" not in stack
    assert max(stack.count(name) for name in stack) >= 40
    assert rooted_share(profile) >= 0.95
