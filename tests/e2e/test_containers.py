"""Targets whose files and pids are not what they seem from outside."""

import os
import shutil
import subprocess

import pytest

from support import about
from support.lab import Target

SCENARIO = "generations"


def held(lab, *argv):
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return Target(lab.spawn(*argv, env={**lab.env, "WORKLOAD_HELD": "1"}, **pipes))


def profile_held(lab, target):
    recorder = lab.record("-p", target.pid, "--tree")
    target.finish()
    return recorder.wait()


def assert_named(lab, profile):
    for frame in ("in_parent", "in_grandchild", "before_exec", "after_exec"):
        assert profile.weight("main", frame, "doze_ms") == about(lab.measured(frame)), frame
    profile.assert_adds_up()


def copy_workload(lab, name):
    (lab.folder / name).parent.mkdir(exist_ok=True)
    return shutil.copy(lab.command("family")[0], lab.folder / name)


@pytest.mark.parametrize(
    "mount",
    [
        "mount --bind inside outside",
        "mount -t tmpfs none outside && cp inside/program outside",
        "mount -t overlay -o lowerdir=inside:empty none outside",
    ],
    ids=["bind", "tmpfs", "overlay"],
)
@pytest.mark.parametrize("launched", [False, True], ids=["attached", "launched"])
def test_path_means_another_file_in_the_targets_namespaces(lab, mount, launched):
    copy_workload(lab, "inside/program")
    for folder in ("outside", "empty"):
        (lab.folder / folder).mkdir()
    shutil.copy(lab.command("waits")[0], lab.folder / "outside/program")
    script = f"{mount} && exec {lab.folder}/outside/program {SCENARIO}"
    argv = ("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script)
    profile = lab.record("--", *argv).wait() if launched else profile_held(lab, held(lab, *argv))
    assert_named(lab, profile)
    assert min(profile.pids) > 1


@pytest.mark.parametrize("replaced", [False, True], ids=["deleted", "replaced"])
def test_binary_that_is_gone_before_attaching(lab, replaced):
    program = copy_workload(lab, "program")
    target = held(lab, program, SCENARIO)
    os.unlink(program)
    if replaced:
        shutil.copy(lab.command("waits")[0], program)
    assert_named(lab, profile_held(lab, target))


def test_offcpu_inside_a_pid_namespace_uses_its_pids(lab):
    profile = lab.launch(f"family {SCENARIO}", via=("unshare", "--pid", "--fork", "--mount-proc"))
    assert_named(lab, profile)
    assert max(profile.pids) < 20


def test_offcpu_inside_a_time_namespace(lab):
    shifted = ("unshare", "--time", "--fork", "--monotonic", "1000")
    assert_named(lab, lab.launch(f"family {SCENARIO}", via=shifted))


def test_proc_of_another_pid_namespace_is_refused(lab):
    done = lab.offcpu("--", "true", via=("unshare", "--pid", "--fork"), status=125)
    assert "--mount-proc" in done.stderr


def test_directory_that_is_no_cgroup_is_refused(lab):
    done = lab.offcpu("-G", lab.folder, "-d", "10ms", status=125)
    assert "cgroup v2" in done.stderr
