import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import Lab, require  # noqa: E402

# nohup and background jobs start with signals ignored, and every process here would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM:
    signal.signal(number, signal.SIG_DFL)
signal.pthread_sigmask(signal.SIG_SETMASK, [])


def defeats_leak_check(argv):
    """The check stops threads with ptrace, so it needs no other tracer and a /proc of its own."""
    return "strace" in argv or ("--pid" in argv and "--mount-proc" not in argv)


class SanitizedLab(Lab):
    def spawn(self, *argv, **popen):
        if defeats_leak_check(argv):
            popen["env"] = {**popen.get("env", self.env), "LSAN_OPTIONS": "detect_leaks=0"}
        return super().spawn(*argv, **popen)


def open_lab(build):
    require(os.geteuid() == 0, "root: run `sudo make test`")
    require(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")
    kind = SanitizedLab if os.environ.get("OFFCPU_SANITIZED") else Lab
    # /tmp is often in memory, where nothing waits for a disk.
    with (
        tempfile.TemporaryDirectory(prefix="offcpu-test.", dir="/var/tmp") as folder,
        kind(build, Path(folder)) as lab,
    ):
        yield lab


@pytest.fixture
def lab(build):
    yield from open_lab(build)


@pytest.fixture(scope="module")
def shared_lab(build):
    """For a recording that several tests of one file look at."""
    yield from open_lab(build)
