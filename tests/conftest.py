"""What holds for every kind of test: where the build is, no skipping in CI, one closing line."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("OFFCPU_BUILD", Path(__file__).parent.parent / "build")).resolve()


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
