"""What holds for every kind of test: where the build is, no skipping in CI, one closing line."""

import os
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("OFFCPU_BUILD", Path(__file__).parent.parent / "build")).resolve()


@pytest.fixture(autouse=True)
def sanitizer_reports(monkeypatch):
    """Fails a test on any report, even from a process whose status and stderr it ignores."""
    if not os.environ.get("OFFCPU_SANITIZED"):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="offcpu-reports.", dir="/var/tmp") as folder:
        # Some tests run offcpu as another user.
        os.chmod(folder, 0o1733)
        monkeypatch.setenv("ASAN_OPTIONS", f"log_path={folder}/report:detect_leaks=1")
        monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={folder}/report:print_stacktrace=1")
        yield
        reports = "".join(path.read_text(errors="replace") for path in Path(folder).iterdir())
    if "ERROR: " in reports or "runtime error: " in reports:
        pytest.fail(reports, pytrace=False)
    print(reports, end="")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"Every test must run in CI. {report.longrepr[-1]}"


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None:
        return

    def tests(*outcomes):
        return {report.nodeid for name in outcomes for report in reporter.stats.get(name, [])}

    failed, skipped = tests("failed", "error"), tests("skipped")
    line = f"{len(tests('passed') - failed)} passed, {len(failed)} failed"
    print(f"{line}, {len(skipped)} skipped" if skipped else line)
