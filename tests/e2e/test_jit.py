"""Generated code gets the names that its runtime gives it, and never another's."""

import os
import re
import shutil

import pytest

from support import about, require_commands

# The workload gets pid 1 and a /tmp of its own, as in a container. It is opened first, since the
# build may be under /tmp.
CONTAINED = (
    *("unshare", "--pid", "--fork", "--mount", "sh", "-c"),
    'exec 3<"$0"; mount -t tmpfs none /tmp; exec /proc/self/fd/3 "$@"',
)
BUSY_SCRIPT = """
function grind(n) { let x = 0; for (let i = 0; i < n; i++) x += Math.sqrt(i); return x; }
for (const end = Date.now() + 1200; Date.now() < end; ) grind(1e6);
"""


def contained(lab, scenario, via=()):
    return lab.record("--", *CONTAINED, *lab.command(scenario), via=via).wait()


def test_perf_map_follows_reused_addresses_past_damaged_lines(lab):
    profile = contained(lab, "jit reused")
    assert profile.weight("main", "old: tenant 1_[j]", "first") == about(lab.measured("first"))
    assert profile.weight("main", "new_tenant_[j]", "second") == about(lab.measured("second"))


@pytest.mark.parametrize("cut", range(2), ids=["whole", "without_newline"])
def test_map_written_at_exit_still_names(lab, cut):
    profile = contained(lab, f"jit named_at_exit {cut}")
    assert profile.weight("main", "latecomer_[j]", "first") == about(lab.measured("first"))


@pytest.mark.parametrize("how", range(3), ids=["stranger", "predecessor", "fifo"])
def test_map_that_is_not_the_processs_own_is_ignored(lab, how):
    profile = contained(lab, f"jit planted {how}")
    assert profile.weight("main", "[unknown]_[j]", "first") == about(lab.measured("first"))


def test_more_processes_with_maps_than_descriptors(lab):
    limit = 150 + 8 * os.cpu_count()
    profile = contained(lab, f"jit many {limit + 50}", via=("prlimit", f"--nofile={limit}"))
    assert profile.weight("tenant_[j]", "first") == about(lab.measured("first"))


def test_map_that_lists_too_much_is_given_up_with_a_warning(lab):
    profile = contained(lab, "jit boastful")
    assert "lists too much" in profile.stderr
    assert profile.weight("main", "[unknown]_[j]", "first") == about(lab.measured("first"))


def test_jitdump_names_by_time(lab):
    profile = lab.attach("jit dumped")
    assert profile.weight("main", "old_tenant_[j]", "first") == about(lab.measured("first"))
    assert profile.weight("main", "new_tenant_[j]", "second") == about(lab.measured("second"))


def test_program_named_like_a_jitdump_is_a_program(lab):
    program, *arguments = lab.command("jit dumped")
    shutil.copy(program, lab.folder / "jit-1.dump")
    profile = lab.record("--", "./jit-1.dump", *arguments).wait()
    stack = ("_start", "main", "old_tenant_[j]", "first")
    assert profile.weight(*stack) == about(lab.measured("first"))


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_names_its_functions(lab, flag):
    require_commands("node")
    private_tmp = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /tmp; exec "$@"', "sh")
    profile = lab.record("--", *private_tmp, "node", flag, "-e", BUSY_SCRIPT).wait()
    grinding = profile.weight(re.compile(r"grind.*_\[j\]$"), "[running]")
    assert grinding > 0.4 * profile.weight("[running]")


def test_summary_names_the_runtimes_flag(lab):
    require_commands("node")
    backtracking = "for (let i = 0; i < 2000; i++) /(a+)+b/.test('a'.repeat(14))"
    profile = lab.record("--", "node", "-e", backtracking).wait()
    assert "--perf-basic-prof" in " ".join(profile.summary["notes"])
