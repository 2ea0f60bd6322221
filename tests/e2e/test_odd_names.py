"""Names that no sized symbol in the mapped file gives: stubs, split DWARF, moved code."""

import re
from pathlib import Path

import pytest

from support import require_commands, wait_until
from support.toolchains import executable

SOURCES = Path(__file__).parents[1] / "programs/names"
MOST_OF_THE_NAP_US = 80_000


def build(lab, source, *flags, compiler="clang"):
    require_commands(compiler)
    lab.run(compiler, "-O2", "-fno-optimize-sibling-calls", *flags, SOURCES / source, "-o", "app")


def profile(lab, *arguments, options=()):
    return lab.record(*options, "--", "./app", *arguments).wait()


@pytest.mark.parametrize(
    ("linker", "flags"),
    [
        ("bfd", ["-fcf-protection", "-Wl,-z,ibtplt"]),
        ("bfd", ["-Wl,-z,now"]),
        ("gold", []),
        ("lld", []),
        ("mold", []),
    ],
)
def test_stubs_are_named_after_their_functions(lab, linker, flags):
    require_commands(f"ld.{linker}")
    if lab.run("uname", "-m").stdout.strip() != "x86_64":
        flags = [flag for flag in flags if "now" in flag]
    build(lab, "stubs.c", "-fno-builtin", f"-fuse-ld={linker}", *flags, compiler="gcc")
    result = profile(lab, options=("-F", "4999"))
    for stub in ("labs@plt", "picked@plt"):
        assert result.weight("_start", "main", stub) == result.weight(stub) > 0


def build_split(lab, compiler, version):
    """With another unit first, so that this one's addresses and ranges are not at offset 0."""
    flags = ("-O2", "-g", f"-gdwarf-{version}", "-gsplit-dwarf", "-c", SOURCES / "scattered.c")
    require_commands(compiler)
    lab.run(compiler, *flags, "-Dmain=other", "-Drare=seldom", "-Douter_nap=wrong", "-o", "one.o")
    lab.run(compiler, *flags, "-o", "two.o")
    lab.run(compiler, "one.o", "two.o", "-o", "app")


@pytest.mark.parametrize(
    ("compiler", "version", "packer"),
    [
        ("gcc", 4, "dwp"),
        ("gcc", 5, None),
        ("clang", 4, None),
        ("clang", 5, "llvm-dwp"),
    ],
)
def test_split_dwarf(lab, compiler, version, packer):
    build_split(lab, compiler, version)
    if packer:
        require_commands(packer)
        lab.run(packer, "one.dwo", "two.dwo", "-o", "app.dwp")
        (lab.folder / "two.dwo").unlink()
    result = profile(lab, options=("--lines",))
    places = (("hidden", 23), ("outer_nap", 17), ("inner_nap", 11))
    frames = (re.compile(rf"^{name} \(scattered.c:{line}\)") for name, line in places)
    assert result.weight(*frames, "[sleeping]") > MOST_OF_THE_NAP_US


def test_another_units_split_dwarf_is_ignored(lab):
    build_split(lab, "clang", 5)
    (lab.folder / "one.dwo").replace(lab.folder / "two.dwo")
    result = profile(lab)
    assert result.weight("hidden", "[sleeping]") > MOST_OF_THE_NAP_US
    assert not result.weight(re.compile("wrong|_nap"))


def test_symbol_without_a_size(lab):
    build(lab, "places.c")
    assert profile(lab, "plain").weight("main", "relay", "[sleeping]") > MOST_OF_THE_NAP_US


def test_perf_map_names_code_in_a_file_that_is_not_elf(lab):
    build(lab, "places.c")
    result = profile(lab, "image")
    Path((lab.folder / "map-path").read_text()).unlink()
    assert result.weight("main", "Lib.Nap_[j]", "[sleeping]") > MOST_OF_THE_NAP_US


def test_text_that_moves_during_the_run(lab):
    build(lab, "places.c")
    assert profile(lab, "moved").weight("main", "relay", "[sleeping]") > 6 * MOST_OF_THE_NAP_US


@pytest.mark.parametrize("how", ["moved", "changed"])
def test_text_that_moved_earlier_is_named_only_if_unchanged(lab, how):
    build(lab, "places.c")
    target = lab.spawn("./app", how, "long")
    wait_until((lab.folder / "ready").exists, "the text to move")
    result = lab.record("-p", target.pid, "-d", "200ms").wait()
    name = "relay" if how == "moved" else "[unknown]_[j]"
    assert result.weight(name, "[sleeping]") > MOST_OF_THE_NAP_US


def test_node_with_its_text_in_large_pages(lab):
    script = "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 500)"
    result = lab.record("--", executable("node"), "--use-largepages=on", "-e", script).wait()
    assert result.weight("node::Start", re.compile("FutexEmulation::Wait")) > MOST_OF_THE_NAP_US
