import os
from pathlib import Path

import pytest
from hypothesis import settings

DATA = Path(os.environ.get("SWARMDX_DATA", Path(__file__).parents[2] / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def check_all(monkeypatch):
    """Without this, scikit-learn skips one of its estimator checks."""
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which are not part of the repository."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent; point SWARMDX_DATA at them")
    return DATA


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    expected_failure = hasattr(report, "wasxfail")
    if report.skipped and not expected_failure and os.environ.get("SWARMDX_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, but SWARMDX_NO_SKIPS is set: {report.longrepr}"
    return report
