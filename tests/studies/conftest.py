from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from swarmdx.studies.named import pso_gwo_ensembles


def patients(n_rows=60, n_columns=5, seed=0):
    """The first two columns carry the signal."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    values = rng.normal(10, 1, (n_rows, n_columns))
    values[:, :2] += y[:, None]
    return pd.DataFrame(values).add_prefix("lab_").assign(sick=y)


def made_up(study):
    return patients(30, 160) if study == "islet-microarray" else patients()


def tables(results):
    blocks = (block for section in results["sections"] for block in section["blocks"])
    return {block["name"]: block for block in blocks if block["kind"] == "table"}


@pytest.fixture
def few_learners(monkeypatch):
    """One that takes raw columns and one that takes z-scores. All ten would take minutes."""
    learners = {name: pso_gwo_ensembles.LEARNERS[name] for name in ("tree", "logistic")}
    monkeypatch.setattr(pso_gwo_ensembles, "LEARNERS", learners)
    monkeypatch.setattr(pso_gwo_ensembles.PsoGwoEnsembles, "parts", tuple(learners))
    headline = "PSO-GWO", "Decision tree", "Average voting"
    paper = replace(pso_gwo_ensembles.PsoGwoEnsembles.paper, headline=headline)
    monkeypatch.setattr(pso_gwo_ensembles.PsoGwoEnsembles, "paper", paper)
