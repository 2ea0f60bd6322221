"""Tolerances, preconditions and waiting."""

import os
import shutil
import time
from pathlib import Path

import pytest

# Only a hang takes this long, however busy the machine is.
PATIENCE_S = 30


def about(amount, share=0.1, slack=15_000):
    """Equals anything within `share` of the amount plus `slack`, by default in microseconds."""
    assert amount > slack, "the expected amount cannot be told from nothing"
    return pytest.approx(amount, abs=share * amount + slack)


def stolen_us():
    """How long a hypervisor has kept this machine's CPUs from it, since boot."""
    return int(Path("/proc/stat").read_text().split()[8]) * 1e6 / os.sysconf("SC_CLK_TCK")


def require(condition, what):
    if not condition:
        pytest.skip(f"needs {what}")


def require_commands(*names):
    for name in names:
        require(shutil.which(name), f"{name} on PATH")


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
