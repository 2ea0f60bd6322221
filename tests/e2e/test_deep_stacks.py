"""Stacks that are deeper than one record, and what is said of those that are cut."""

import subprocess
from pathlib import Path

import pytest

from support import require_commands, wait_until

SOURCE = Path(__file__).resolve().parents[1] / "programs/unwinding/abyss.c"


@pytest.fixture(scope="module")
def abyss(tmp_path_factory):
    require_commands("gcc")
    program = tmp_path_factory.mktemp("abyss") / "abyss"
    flags = ("-O2", "-fno-optimize-sibling-calls", "-pthread")
    subprocess.run(("gcc", *flags, "-o", program, SOURCE), check=True)
    return program


def assert_whole(profile, depth, root, state):
    path = ";".join((root, *["descend"] * depth, "bottom"))
    stacks = [row for row in profile.stacks if "bottom" in row[0] and row[0][-1] == state]
    assert all(stack.count("descend") == depth for stack, _ in stacks)
    assert sum(weight for stack, weight in stacks if path in ";".join(stack)) > 30_000
    assert not profile.weight("[truncated]", "bottom")


def truncation_note(profile):
    (note,) = (note for note in profile.summary["notes"] if "[truncated]" in note)
    return note


@pytest.mark.parametrize("layout", ["--sampler=cpu", "--per-thread"])
def test_a_stack_of_several_records_is_whole(lab, abyss, layout):
    profile = lab.record(layout, "-F", 99, "--", abyss, 45).wait()
    for root in ("main", "second"):
        for state in ("[sleeping]", "[running]"):
            assert_whole(profile, 45, root, state)


def test_a_deep_wait_that_is_still_open_is_whole(lab):
    source = "import select; print(flush=True); select.select([], [], [])"
    target = lab.spawn("/usr/bin/python3", "-c", source, stdout=subprocess.PIPE)
    target.stdout.readline()
    wait_until(lambda: ") S " in Path(f"/proc/{target.pid}/stat").read_text(), "it sleeps")
    profile = lab.record("-p", target.pid, "-d", "100ms", "--native").wait()
    assert profile.weight("_start", "Py_BytesMain", "[sleeping]") > 90_000


@pytest.mark.parametrize(("depth", "options"), [(12, ("--stack-size", "32K")), (300, ())])
def test_the_note_gives_each_share_and_the_cause(lab, abyss, depth, options):
    profile = lab.record(*options, "--", abyss, depth).wait()
    summary = profile.summary
    assert not profile.weight("_start", "bottom")
    assert summary["truncated_running_ns"] == pytest.approx(
        profile.weight("[truncated]", "[running]") * 1000, abs=100_000
    )
    assert 390e6 < summary["truncated_waiting_ns"] <= summary["truncated_ns"]
    assert summary["truncated_deep_ns"] > 0.9 * summary["truncated_ns"]
    note = truncation_note(profile)
    assert all(words in note for words in ("of running time", "of waiting time", "deeper than"))
    assert "unwind tables" not in note
