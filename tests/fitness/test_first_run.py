import os
import subprocess
import sys

SCRIPT = """
import logging

import numpy as np
from sklearn.naive_bayes import GaussianNB

import swarmdx

logging.basicConfig(level="INFO")
X, y = np.random.default_rng(0).normal(size=(333, 13)), np.arange(333) % 2
masks = np.tri(13, dtype=bool)
print(swarmdx.score_subsets(GaussianNB(), X, y, masks, scoring="neg_log_loss").tolist())
"""


def test_the_first_run_compiles_once_and_gives_the_very_numbers_of_later_ones(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run(
            [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True
        )
        for _ in range(2)
    )
    assert "Compiling naive Bayes (once)" in first.stderr
    assert (second.returncode, second.stderr) == (0, "")
    assert first.stdout == second.stdout
