"""Time in C code has the Go callers that it had at that moment."""

import re
import subprocess
from pathlib import Path

import pytest

from support import require_commands, toolchains
from support.profile import has_in_order, parse_folded

SOURCES = sorted((Path(__file__).resolve().parents[1] / "programs/cgo").glob("*.go"))
BUILDS = {"stripped": ("-ldflags=-s -w",), "pie": ("-buildmode=pie",)}


@pytest.fixture(scope="module", params=BUILDS)
def stacks(request, shared_lab):
    lab, name = shared_lab, request.param
    require_commands("gcc")
    toolchains.go_build(lab, *BUILDS[name], "-o", name, *SOURCES)
    target = lab.spawn(lab.folder / name, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert target.stdout.readline()
    lab.offcpu("-p", target.pid, "-d", 0.8, "-o", f"{name}.data")
    target.stdin.close()
    target.wait()

    def report(*options):
        text = lab.offcpu("report", f"{name}.data", "-o-", "--format=folded", *options).stdout
        return parse_folded(text.replace(".abi0", ""))

    return report


def share(stacks, leaf, *frames):
    """Of the time under the leaf, the part that has these frames."""
    under = [(stack, weight) for stack, weight in stacks if leaf in stack]
    print(*under, sep="\n")
    assert under
    found = sum(weight for stack, weight in under if has_in_order(stack, frames))
    return found / sum(weight for _, weight in under)


@pytest.mark.parametrize(
    ("tree", "callers"),
    [
        pytest.param("alder", ["main.repeat"], id="wait"),
        pytest.param("cedar", ["main.repeat"], id="running"),
        pytest.param("aspen", [], id="open at the end"),
        pytest.param("rowan", ["main.maple", "runtime.cgocallback", "main.calledBack"], id="back"),
    ],
)
def test_c_code_has_its_go_callers(stacks, tree, callers):
    path = ("runtime.goexit", *callers, f"main.{tree}", "runtime.cgocall", "runtime.asmcgocall")
    assert share(stacks(), f"c_{tree}", *path, f"c_{tree}") >= 0.95


def test_a_waker_has_its_go_callers(stacks):
    woken = [row for row in stacks("--wakers") if "--" in row[0]]
    assert share(woken, "c_hazel", "main.hazel", "c_hazel", "--", "c_larch", "main.larch") >= 0.9


def test_no_caller_is_wrong(stacks):
    for stack, _ in stacks():
        in_c = [name[2:] for name in stack if re.fullmatch("c_[a-z]{5}", name)]
        callers = [name[5:] for name in stack if re.fullmatch(r"main\.[a-z]{5}", name)]
        if in_c and callers:
            assert in_c[-1] == callers[-1], stack


def test_a_deep_goroutine_keeps_its_nearest_callers(stacks):
    assert share(stacks(), "c_holly", "[truncated]", "main.descend", "main.holly") >= 0.95
