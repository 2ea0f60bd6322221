"""Which process did a launched command wait for?"""

import shutil

import pytest

from support import about, require_commands
from support.answers import assert_shown, total_us
from support.real import ROOT
from support.servers import Backend


def steps_with(profile, word):
    return [step for step in profile.summary["critical_path"] if word in step["command"]]


def largest_step(profile):
    """Checks, too, that the steps add up to the command's life."""
    path = profile.summary["critical_path"]
    first = min(profile.threads, key=lambda thread: thread["start_ns"])
    assert total_us(path) == about(first["lifetime_ns"] / 1000, share=0.02)
    return max(path, key=lambda step: step["total_ns"])


def test_a_parallel_build_has_a_serial_step(lab):
    shutil.copytree(ROOT / "tests/programs/corpus/project", lab.folder, dirs_exist_ok=True)
    lab.env.pop("MAKEFLAGS", None)
    profile = lab.record("--", "make", "-s", "-j8").wait()
    took_us = int((lab.folder / "lima.h").read_text().split()[-1])
    step = largest_step(profile)
    assert step["command"] == "./oslo lima.h"
    assert total_us([step]) == about(took_us, slack=50_000)
    assert steps_with(profile, "cc1")
    assert total_us(steps_with(profile, "sleep")) <= 50_000
    assert_shown(profile, "oslo lima.h")


@pytest.mark.parametrize("slow", ["oslo", "lima", "rome"])
def test_one_of_three_awks_is_slow(lab, slow):
    names = ("oslo", "lima", "rome")
    for name in names:
        rounds = 200 if name == slow else 0
        (lab.folder / name).write_text(f"{{ for (i = 0; i < {rounds}; i++) sum += i; print }}")
    (lab.folder / "input").write_text("one line of some length\n" * 50_000)
    pipeline = " | ".join(f"awk -f {name}" for name in names)
    (lab.folder / "script").write_text(f"<input {pipeline} >/dev/null\n")
    profile = lab.record("--", "sh", "script").wait()
    assert largest_step(profile)["command"] == f"awk -f {slow}"
    assert_shown(profile, f"awk -f {slow}")


def test_one_of_four_curls_is_slow(lab):
    """The second and third run side by side, so the second costs nothing."""
    require_commands("curl")
    lab.env["no_proxy"] = "*"
    with Backend(0.05) as a, Backend(0.3) as b, Backend(0.8) as c, Backend(0.05) as d:
        curls = [f"curl -sf http://{backend.address}/" for backend in (a, b, c, d)]
        (lab.folder / "script").write_text("{}\n{} &\n{} &\nwait\n{}\n".format(*curls))
        profile = lab.record("--", "sh", "script").wait()
    step = largest_step(profile)
    assert step["command"] == curls[2]
    assert total_us([step]) >= 800_000
    assert total_us(steps_with(profile, curls[1])) <= 50_000
    assert all(total_us(steps_with(profile, curls[i])) >= 50_000 for i in (0, 3))
    assert_shown(profile, curls[2])
