"""Code with no unwind table and no frame pointer, against the same code with tables."""

import platform
import re
from pathlib import Path

import pytest

from support import call_chains, require, require_commands

SOURCES = Path(__file__).resolve().parents[1] / "programs/unwinding"
FLAGS = ("-O2", "-pthread", "-fno-builtin", "-fno-optimize-sibling-calls", SOURCES / "bare.c")
NO_TABLES = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
MOMENT_US = 250_000


def record(lab, compiler, *flags, arguments=()):
    require(platform.machine() == "x86_64", "x86-64")
    require_commands(compiler)
    lab.run(compiler, *FLAGS, *flags, "-o", "bare")
    return lab.record("-F", 2000, "--", "./bare", *arguments).wait()


def own_chains(profile):
    """The orders in which whole stacks have the program's own functions."""
    own = set(
        re.findall(r"^(?:FRAME|int) .*?(\w+)\([^(]*$", (SOURCES / "bare.c").read_text(), re.M)
    )
    return {
        tuple(name for name in stack if name in own | {"assembly_leaf"})
        for stack, _ in profile.stacks
        if "[truncated]" not in stack
    }


def assert_whole(profile):
    assert profile.weight("[truncated]", "[sleeping]") == 0
    assert profile.weight("[truncated]", "[running]") <= 0.05 * profile.weight("[running]")


@pytest.mark.parametrize(
    "command",
    [
        ("musl-gcc", "-static"),
        ("musl-gcc", "-static", *NO_TABLES),
        ("musl-gcc", *NO_TABLES),
        ("gcc", "-fno-omit-frame-pointer"),
    ],
    ids=["musl-static", "musl-static-no-tables", "musl-dynamic-no-tables", "frame-pointers"],
)
def test_no_caller_is_missing_or_wrong(lab, command):
    profile = record(lab, *command)
    true_chains = (
        ("main", "finish", "rest"),
        ("reader",),
        ("worker", "touch_stack"),
        ("worker", "work", "compare"),
        ("worker", "work", "assembly_leaf"),
    )
    assert own_chains(profile) <= {chain[:end] for chain in true_chains for end in range(4)}
    assert profile.weight("main", "finish", "rest", "[sleeping]") >= MOMENT_US
    assert profile.weight("reader", re.compile("read$"), "[sleeping]") > 0
    assert profile.weight("worker", "work", "assembly_leaf") > 0
    assert_whole(profile)


@pytest.mark.parametrize(
    ("seed", "flags"), [(2, ["-Os"]), (3, ["-O2", "-static"]), (4, ["-O1", "-static"])]
)
def test_calls_that_never_return_invent_no_caller(lab, tmp_path, seed, flags):
    require(platform.machine() == "x86_64", "x86-64")
    require_commands("musl-gcc")
    source = tmp_path / "chains.c"
    source.write_text(call_chains.program(seed))
    lab.run("musl-gcc", *flags, *NO_TABLES, "-fno-optimize-sibling-calls", source, "-o", "chains")
    profile = lab.record("--", "./chains").wait()
    whole = set()
    for stack, _ in profile.stacks:
        own = [name for name in stack if call_chains.OWN_NAME.fullmatch(name)]
        if "park" not in own:
            continue
        truth = call_chains.chain(int(stack[0].removeprefix("chain")))
        if "[truncated]" in stack:
            assert own == truth[-len(own) :]
        else:
            assert own == truth
            whole.add(stack[0])
    assert len(whole) >= 0.9 * call_chains.THREADS


def test_unreadable_frame_keeps_those_below_it(lab, tmp_path):
    require(platform.machine() == "x86_64", "x86-64")
    require_commands("musl-gcc")
    source = tmp_path / "lost.c"
    source.write_text(
        """#include <unistd.h>
        __attribute__((noinline)) void inner(void) { usleep(100000); _exit(0); }
        __attribute__((noinline)) void outer(void) { inner(); }
        __asm__(".globl main; .type main, @function; main: and $-64, %rsp; call outer;"
                "1: jmp 1b; .size main, . - main");
        """
    )
    lab.run("musl-gcc", "-O2", "-static", *NO_TABLES, source, "-o", "lost")
    run = lab.record("--", "./lost")
    profile = run.wait()
    assert profile.weight("[truncated]", "main", "outer", "inner", "usleep") >= 90_000
    assert "without unwind tables" in " ".join(run.stderr.split())


def test_stripped_musl(lab):
    profile = record(lab, "musl-gcc", "-static", "-s", *NO_TABLES)
    assert profile.weight("[sleeping]") >= MOMENT_US
    assert_whole(profile)


def test_fiber_starts_at_a_root(lab):
    profile = record(lab, "gcc", arguments=["fibers"])
    assert profile.weight("fiber", "rest") >= 1.5 * MOMENT_US
    assert profile.weight("[truncated]", "fiber") == 0


@pytest.mark.parametrize("flag", ["-fomit-frame-pointer", "-fno-omit-frame-pointer"])
def test_generated_stub_hides_no_caller(lab, flag):
    profile = record(lab, "gcc", flag, arguments=["stub"])
    assert profile.weight("_start", "main", "through_stub", "rest") >= MOMENT_US


@pytest.mark.parametrize("linker", ["gold", "mold"])
def test_linker_stubs(lab, linker):
    require_commands("gcc", f"ld.{linker}")
    flags = ("-O2", "-D_GNU_SOURCE", "-pthread", "-fno-builtin", "-fno-optimize-sibling-calls")
    relay = ("-DNAME=without_tables", "-DBYTES=40", SOURCES / "relay.c")
    lab.run("gcc", *flags, f"-fuse-ld={linker}", SOURCES / "shapes.c", *relay, "-o", "shapes")
    profile = lab.record("-F", 4000, "--", "./shapes", "in_plt").wait()
    assert profile.weight("main", "outer", "in_plt", re.compile(r"plt$|^shapes\+0x")) > 0
    assert_whole(profile)


def test_openssl_assembly(lab):
    require_commands("node")
    script = "require('crypto').pbkdf2Sync('a', 'b', 200000, 64, 'sha512')"
    profile = lab.record("-F", 1000, "--", "node", "-e", script).wait()
    hashing = re.compile("^sha512_block_data_order")
    require(profile.weight(hashing), "a node with OpenSSL's symbols")
    assert profile.weight("_start", "SHA512_Final", hashing) >= 0.95 * profile.weight(hashing)


def test_a_frame_like_openssls_at_its_worst_alignment(lab):
    require(platform.machine() == "x86_64", "x86-64")
    require_commands("gcc")
    lab.run("gcc", "-O0", SOURCES / "realigned.c", "-o", "app")
    profile = lab.record("-F", 1000, "--", "./app").wait()
    assert profile.weight("_start", "main", "realigned") == profile.weight("realigned") > 0
