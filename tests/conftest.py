"""`--no-skips`, so that a missing browser or independent program cannot pass for a green run."""

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail if a test skips for any cause but absent data"
    )


def pytest_sessionfinish(session):
    if session.config.getoption("--no-skips"):
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        for report in terminal.stats.get("skipped", []):
            if "TARSLIB_DATA" not in report.longrepr[2]:
                terminal.write_line(f"\n{report.nodeid} must not skip: {report.longrepr[2]}", red=True)
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
