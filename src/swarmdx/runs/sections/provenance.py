"""What it takes to repeat a run."""

import platform
from importlib.metadata import version

FORMAT = 1


def versions() -> dict[str, str]:
    libraries = {
        name: version(name) for name in ("scikit-learn", "NumPy", "SciPy", "pandas", "numba")
    }
    return {"swarmdx": version("swarmdx"), "Python": platform.python_version(), **libraries}
