import os
import signal
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Project

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A shell's background job ignores SIGINT, and every process that a test interrupts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference cases, real data and outside test servers, which is not part of this repository."""
    if folder := os.environ.get("FRESHBENCH_SHARED"):
        return Path(folder).resolve()
    pytest.skip("needs the reference material: set FRESHBENCH_SHARED to its folder")


@pytest.fixture
def project(tmp_path):
    """An empty folder in which to run the command line."""
    with closing(Project(tmp_path)) as project:
        yield project


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would skip for want of something")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"would have skipped: {report.longrepr}"
    return report
