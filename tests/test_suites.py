"""Runs the suites that have runners of their own: cmocka's, the fuzz targets, the browser's."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent.parent
FUZZ_TARGETS = {path.stem for path in TOP.glob("tests/fuzz/*.c")} - {"replay"}


def run_suite(argv, build):
    """Returns the exit status. pytest shows the suite's output if the test fails."""
    environment = {**os.environ, "OFFCPU_BUILD": str(build)}
    return subprocess.call(argv, cwd=TOP, env=environment, stdin=subprocess.DEVNULL, timeout=300)


@pytest.mark.parametrize("name", sorted(path.stem for path in TOP.glob("tests/unit/*.c")))
def test_unit(name, build):
    assert run_suite([build / "tests/unit" / name], build) == 0


@pytest.mark.parametrize("name", sorted(FUZZ_TARGETS))
def test_fuzz_seeds_and_cases(name, build):
    cases = sorted(TOP.glob(f"tests/fuzz/cases/{name}/*"))
    assert run_suite([build / "tests/fuzz" / name, *cases], build) == 0


def test_browser(build):
    for command in ("npm", "chromium", "firefox-esr"):
        if not shutil.which(command):
            pytest.skip(f"needs {command} on PATH")
    if not (TOP / "node_modules/playwright-core").exists():
        pytest.skip("needs `npm ci`")
    assert run_suite(["npm", "test"], build) == 0
