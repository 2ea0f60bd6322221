"""Runs the suites that have runners of their own: cmocka's programs and the browser tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent.parent


def run_suite(argv, build):
    """Returns the exit status. pytest shows the suite's output if the test fails."""
    environment = {**os.environ, "OFFCPU_BUILD": str(build)}
    return subprocess.call(argv, cwd=TOP, env=environment, stdin=subprocess.DEVNULL, timeout=300)


@pytest.mark.parametrize("name", sorted(path.stem for path in TOP.glob("tests/unit/*.c")))
def test_unit(name, build):
    assert run_suite([build / "tests/unit" / name], build) == 0


def test_browser(build):
    for command in ("npm", "chromium"):
        if not shutil.which(command):
            pytest.skip(f"needs {command} on PATH")
    if not (TOP / "node_modules/playwright-core").exists():
        pytest.skip("needs `npm ci`")
    assert run_suite(["npm", "test"], build) == 0
