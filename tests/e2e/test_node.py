"""JavaScript's frames are those that Error().stack gives, with no flag."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from support.lab import Target
from support.toolchains import executable

PROGRAM = Path(__file__).resolve().parents[1] / "programs/node.cjs"
FRAME = re.compile(r"(.*) \((.*)\)_\[[ji]\]")
PLACES = ["interpreted", "baseline", "optimized", "Cart", "crowded"]


def script_frames(stack):
    return [match.groups() for match in map(FRAME.fullmatch, stack) if match]


def assert_as_v8_says(lab, profile, place, at_least_us):
    sites = json.loads((lab.folder / "stacks.json").read_text())[place]
    expected = [
        (name or "<anonymous>", file if file.startswith("node:") else Path(file).name)
        for name, file in reversed(sites)
        if file
    ]
    found = [
        (stack, us)
        for stack, us in profile.stacks
        if any(name == place for name, _ in script_frames(stack))
        and any("futex_wait" in frame for frame in stack)
        and us > at_least_us
    ]
    assert found
    for stack, _ in found:
        assert script_frames(stack) == expected
        assert "[unknown]_[j]" not in stack


@pytest.fixture(scope="module")
def launched(shared_lab):
    recorder = shared_lab.record("-o", "node.data", "--", executable("node"), PROGRAM)
    return shared_lab, recorder.wait()


@pytest.mark.parametrize("place", PLACES)
def test_waits(launched, place):
    assert_as_v8_says(*launched, place, 80_000)


def test_inlined_functions_are_marked(launched):
    chain = ("optimized (node.cjs)_[j]", "middle (node.cjs)_[i]", "inner (node.cjs)_[i]")
    assert launched[1].weight(*chain) > 80_000


def test_running_and_spawning(launched):
    _, profile = launched
    spinning = ("main (node.cjs)_[j]", "spinner (node.cjs)_[j]", re.compile("fibonacci "))
    assert profile.weight(*spinning, "[running]") > 100_000
    assert profile.weight(*spinning, "[unknown]_[j]", "[running]") < 10_000
    spawning = ("spawner (node.cjs)_[j]", "execFileSync (node:child_process)_[j]")
    assert profile.weight(*spawning) > 80_000
    assert "--perf" not in " ".join(profile.summary["notes"])


def test_a_worker_thread_as_waker(launched):
    lab, _ = launched
    lab.offcpu("report", "node.data", "--wakers", "-o", "wakers.folded")
    folded = (lab.folder / "wakers.folded").read_text()
    assert re.search(r"woken \(node.cjs\).*;--;.*waker \(node.cjs\)", folded)


def test_native_keeps_the_interpreters_frames(launched):
    lab, profile = launched
    adjacent = "main (node.cjs)_[j];interpreted (node.cjs)_[j];callback (node.cjs)_[j]"
    assert any(adjacent in ";".join(stack) for stack, _ in profile.stacks)
    lab.offcpu("report", "node.data", "--native", "-o", "native.folded")
    native = (lab.folder / "native.folded").read_text()
    assert "callback (node.cjs)_[j]" in native
    assert adjacent not in native


def test_a_wait_open_at_the_end(lab):
    target = Target(lab.spawn(executable("node"), PROGRAM, "forever", stdout=subprocess.PIPE))
    assert_as_v8_says(lab, lab.record("-p", target.pid, "-d", 0.3).wait(), "forever", 100_000)


def test_a_perf_map_names_nothing_twice(lab):
    private_tmp = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /tmp; exec "$@"', "sh")
    flags = ("--perf-basic-prof", "--interpreted-frames-native-stack")
    profile = lab.record("--", *private_tmp, executable("node"), *flags, PROGRAM).wait()
    for place in PLACES:
        assert_as_v8_says(lab, profile, place, 80_000)
    for stack, us in profile.stacks:
        assert us < 80_000 or sum("baseline" in frame for frame in stack) <= 1


def test_an_unknown_version_gets_a_note(lab):
    (lab.folder / "future.c").write_text(
        "#include <unistd.h>\n"
        "int v8dbg_HeapObjectTag = 1, _ZN2v88internal7Version6major_E = 99;\n"
        "int main(void) { return usleep(200000); }\n"
    )
    lab.run("cc", "-rdynamic", "future.c", "-o", "future")
    profile = lab.record("--", "./future").wait()
    assert "V8 99.0 is unknown" in " ".join(profile.summary["notes"])
