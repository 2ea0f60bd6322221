"""Polled goroutines, against the program's own dump of them."""

import re
from collections import Counter
from pathlib import Path

import pytest

from support import about, toolchains
from support.answers import hold
from support.profile import parse_folded

SOURCE = Path(__file__).parent.parent / "programs/goroutines/parked.go"
BUILDS = {
    "plain": (),
    "stripped": ("-ldflags=-s -w",),
    "stripped PIE": ("-buildmode=pie", "-ldflags=-s -w"),
    "system linker": ("-buildmode=pie", "-ldflags=-s -w -linkmode=external"),
}
# With an empty cache, Go compiles its standard library first.
COLD_BUILD_S = 240
CONTAINER = ("unshare", "--pid", "--fork", "--mount", "--mount-proc")


def build_program(lab, kind, source=SOURCE):
    program = lab.folder / kind.replace(" ", "-") / source.stem
    if not program.exists():
        env = {**lab.env, "GOCACHE": str(lab.build / "tests/go-cache")}
        env["CGO_ENABLED"] = str(int(kind == "system linker"))
        go = toolchains.executable("go")
        builder = lab.spawn(go, "build", *BUILDS[kind], "-o", program, source, env=env)
        assert builder.wait(COLD_BUILD_S) == 0
    return program


def averages(lab, profile, recording="run.data"):
    """How many goroutines had each stack, on average. Stacks are root first."""
    folded = lab.offcpu("report", recording, "--tasks", "--format", "folded", "-o", "-").stdout
    duration_us = profile.summary["duration_ns"] / 1000
    return [(stack[1:], weight / duration_us) for stack, weight in parse_folded(folded)]


def watch(lab, target, seconds):
    profile = lab.record("-p", target.pid, "-d", seconds, "-o", "run.data").wait()
    return averages(lab, profile)


def under(stacks, *frames):
    return sum(count for stack, count in stacks if set(frames) <= set(stack))


def own(frames):
    """A dump leaves out the compiler's wrappers, and main is reading or dumping."""
    return tuple(frame for frame in frames if re.fullmatch(r"main\.(on\w+|descend)", frame))


def dumped(target):
    target.release()
    counts = Counter()
    for goroutine in target.process.stdout.read().decode().split("\n\n"):
        reason = re.match(r"goroutine \d+ \[(.*?)[],]", goroutine)[1]
        frames = own(reversed(re.findall(r"^(\S+)\(.*\)$", goroutine, re.MULTILINE)))
        if frames:
            counts[frames, f"[{reason}]"] += 1
    return counts


@pytest.mark.parametrize("kind", BUILDS)
def test_stacks_and_reasons_match_a_dump(shared_lab, kind):
    target = hold(shared_lab, build_program(shared_lab, kind), "still", prompt=False)
    polled = Counter()
    for stack, count in watch(shared_lab, target, 0.3):
        assert stack[0] == "runtime.goexit"
        if own(stack):
            polled[own(stack), stack[-2]] += count
    truth = dumped(target)
    assert len(truth) == 8
    assert polled == pytest.approx(truth, rel=0.01)


@pytest.mark.parametrize("kind", BUILDS)
def test_inlined_functions_have_the_lines_that_go_gives(shared_lab, kind):
    lab = shared_lab
    program = build_program(lab, kind, SOURCE.with_stem("inlined"))
    printed = lab.offcpu("-o", "run.data", "--", program).stdout
    calls = re.findall(r"^(main\.\w+) (\d+)$", printed, re.MULTILINE)
    truth = [f"{name} (inlined.go:{line})" for name, line in calls]
    expected = f";{truth[0]};{truth[1]}_[i];{truth[2]}_[i];main.nap "
    for view in ((), ("--tasks",)):
        arguments = ("report", "run.data", *view, "--lines", "--format", "folded", "-o", "-")
        assert expected in lab.offcpu(*arguments).stdout


def test_launched_in_a_container(shared_lab):
    program = build_program(shared_lab, "stripped")
    profile = shared_lab.record("-o", "run.data", "--", *CONTAINER, program, "brief").wait()
    (site,) = (site for site in profile.summary["tasks"] if "main.onMutex" in site["stack"])
    assert (site["process"], site["goroutines"], site["idle"]) == ("parked", 7, False)
    assert site["total_ns"] / 1000 == about(7 * 600_000, 0.4)
    assert "could not be found" not in str(profile.summary["notes"])


def test_periods_account_for_all_their_time(shared_lab):
    lab = shared_lab
    target = hold(lab, build_program(lab, "stripped"), "still", prompt=False)
    (lab.folder / "periods").mkdir()
    lab.offcpu("-p", target.pid, "-d", 1.5, "--every", 1, "-o", "periods/run.data")
    recordings = sorted((lab.folder / "periods").iterdir())
    assert len(recordings) == 2
    for recording, seconds in zip(recordings, (1, 0.5), strict=True):
        folded = lab.offcpu("report", recording, "--tasks", "--format", "folded", "-o", "-").stdout
        assert under(parse_folded(folded), "main.onMutex") == about(7e6 * seconds, 0.05)


def test_stacks_that_move_are_never_mixed(shared_lab):
    target = hold(shared_lab, build_program(shared_lab, "stripped"), "moving", prompt=False)
    stacks = watch(shared_lab, target, 1)
    target.process.kill()
    napping = [stack for stack, _ in stacks if "main.nap" in stack]
    depths = {(stack.count("main.left"), stack.count("main.right")) for stack in napping}
    assert depths == {(0, 0), (201, 0), (0, 201)}
    assert all(stack[0] == "runtime.goexit" for stack in napping)


def test_a_few_are_found_in_a_crowd(shared_lab):
    program = build_program(shared_lab, "stripped")
    target = hold(shared_lab, program, "crowd", 100_000, prompt=False)
    stacks = watch(shared_lab, target, 0.5)
    target.process.kill()
    assert under(stacks, "main.onMutex") == pytest.approx(7, rel=0.01)
    assert under(stacks, "main.onSend") == pytest.approx(3, rel=0.01)
    assert under(stacks, "main.onReceive") == pytest.approx(100_000, rel=0.01)
    # Their headers are alike, so the split rests on a sample of the stacks.
    assert under(stacks, "main.right") == pytest.approx(75_000, abs=15_000)
    assert under(stacks, "main.left") > 0


def test_an_unknown_layout_gives_a_note(shared_lab):
    program = build_program(shared_lab, "stripped")
    changed = program.with_name("changed")
    changed.write_bytes(program.read_bytes().replace(b"atomicstatus", b"atomicstatuz"))
    changed.chmod(0o755)
    target = hold(shared_lab, changed, "still", prompt=False)
    profile = shared_lab.record("-p", target.pid, "-d", 1.2).wait()
    assert "goroutines could not be found" in str(profile.summary["notes"])
    assert not profile.summary["tasks"]
    assert profile.weight("main.onSyscall") > 0


def test_a_goroutines_child_is_a_finding_and_the_scheduler_is_no_critical_path(lab):
    program = build_program(lab, "plain", SOURCE.with_name("spawner.go"))
    summary = lab.record("-o", "run.data", "--", program).wait().summary
    text = " ".join(lab.offcpu("report", "run.data", "--top", "9").stderr.split())
    goroutines, threads = text.split("Top waits")
    assert "main.alder" in goroutines
    # From Go 1.23 the wait is on a pidfd, so the child has a name only if it is seen to end it.
    assert re.search(r"waits for (its child sleep|a child on (a child \(\S+\), )?sleep)", threads)
    assert not summary["critical_path"]
    assert "Critical path" not in text
    assert "No critical path" in text
