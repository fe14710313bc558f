"""How a test run shares the cores, and its `--no-skips` option."""

import os

import pytest


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(specs):
    """Give each worker its share of the cores. Workers, and the programs that they start, inherit this."""
    share = max(1, os.process_cpu_count() // len(specs))
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ.setdefault(f"{library}_NUM_THREADS", str(share))
    # With a single thread, no test would run the kernels side by side, as they run for users.
    os.environ.setdefault("NUMBA_NUM_THREADS", str(max(2, share)))


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips", action="store_true", help="fail if a test skips for any cause but absent data"
    )


def pytest_sessionfinish(session):
    """With `--no-skips`, a missing browser or independent program cannot pass for a green run."""
    is_worker = hasattr(session.config, "workerinput")
    if is_worker or not session.config.getoption("--no-skips"):
        return
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in terminal.stats.get("skipped", []):
        _file, _line, reason = report.longrepr
        if "TARSLIB_DATA" not in reason:
            terminal.write_line(f"\n{report.nodeid} must not skip: {reason}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
