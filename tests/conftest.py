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


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """A bare `pytest` uses up to four cores. A few named tests start sooner in one process."""
    is_bare = config.args_source == pytest.Config.ArgsSource.TESTPATHS and not config.option.keyword
    if is_bare and config.option.numprocesses is None and not hasattr(config, "workerinput"):
        config.option.numprocesses, config.option.maxprocesses = "auto", 4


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
