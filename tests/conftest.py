import gc
import os

import pytest

pytest_plugins = [
    "tests.harness.servers",
    "tests.harness.installation",
    "tests.harness.newcomer",
    "tests.harness.browser",
    "tests.harness.door",
    "tests.costs",
    "tests.asking",
]


def pytest_addoption(parser):
    parser.addoption("--keep-surface", action="store_true", help="write this version's surface to tests/released/")


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    """With no test named, leave out the slow ones and use up to four cores. Named tests start sooner on one."""
    if config.args_source != pytest.Config.ArgsSource.TESTPATHS or config.option.keyword:
        return
    if config.option.markexpr == "not install":
        config.option.markexpr = "not slow"
    if config.option.numprocesses is None and not hasattr(config, "workerinput"):
        config.option.numprocesses, config.option.maxprocesses = "auto", 4


def pytest_collection_finish():
    """Python's collector would walk every imported module again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_runtest_setup(item):
    folder, fixtures = item.path.relative_to(item.config.rootpath / "tests").parts[0], set(item.fixturenames)
    if folder != "system" and fixtures & {"installation", "newcomer", "chromium"}:
        pytest.fail("A test that starts Recibo's processes or a browser belongs in tests/system.")
    if folder == "unit" and (fixtures & {"db", "transactional_db", "redis"} or item.get_closest_marker("django_db")):
        pytest.fail("A test that needs a server belongs in tests/db.")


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
