"""-G follows a cgroup that is removed and made anew, as a service manager does at a restart."""

import os
import signal
from pathlib import Path

import pytest

from support import about, require


@pytest.fixture
def top():
    rows = map(str.split, Path("/proc/self/mounts").read_text().splitlines())
    mounts = [row[1] for row in rows if row[2] == "cgroup2" and os.access(row[1], os.W_OK)]
    require(mounts, "a writable cgroup v2 hierarchy")
    folder = Path(mounts[0], f"offcpu-test.{os.getpid()}")
    folder.mkdir()
    yield folder
    for below, _, _ in os.walk(folder, topdown=False):
        os.rmdir(below)


def run_inside(lab, cgroup, scenario):
    cgroup.mkdir(parents=True, exist_ok=True)
    lab.run("sh", "-c", 'echo 0 >"$0"/cgroup.procs && exec "$@"', cgroup, *lab.command(scenario))


def test_every_life_of_the_cgroup_is_counted(top, lab):
    service = top / "slice/shop.service"
    service.mkdir(parents=True)
    recorder = lab.record("-G", service)
    run_inside(lab, service, "states shift 1")

    # The kernel follows the path by itself, however late offcpu is.
    recorder.process.send_signal(signal.SIGSTOP)
    service.rmdir()
    run_inside(lab, service, "states shift 1")
    recorder.process.send_signal(signal.SIGCONT)

    service.rmdir()
    service.parent.rmdir()
    run_inside(lab, service / "worker", "states shift 1")
    for stranger in ("other/shop.service", "slice/shop.service2"):
        run_inside(lab, top / stranger, "waits dives 2")

    profile = recorder.stop()
    assert profile.thread_names <= {"sh", "states"}
    assert len(profile.pids) == 3
    assert profile.weight("main", "rest", "doze_ms") == about(lab.measured("rest"))
    profile.assert_adds_up()
