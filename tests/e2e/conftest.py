import os
import signal
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import Lab, require  # noqa: E402

# A shell starts a background job with SIGINT ignored, and every process here would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def lab(build):
    require(os.geteuid() == 0, "root: run `sudo make test`")
    require(Path("/sys/kernel/btf/vmlinux").exists(), "a kernel with BTF")
    # /tmp is often in memory, where nothing waits for a disk.
    with (
        tempfile.TemporaryDirectory(prefix="offcpu-test.", dir="/var/tmp") as folder,
        Lab(build, Path(folder)) as lab,
    ):
        yield lab
