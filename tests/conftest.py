import os

import pytest

pytest_plugins = [
    "tests.harness.servers",
    "tests.harness.installation",
    "tests.harness.newcomer",
    "tests.harness.browser",
    "tests.harness.door",
    "tests.costs",
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))


def forbid_skip(report):
    """CI installs everything that the tests need, so a skip there would hide a gap."""
    if report.skipped and os.environ.get("CI") == "true" and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[2]}"
    return report
