"""`SwarmSearchCV` beside Optuna's TPE and `RandomizedSearchCV`, for 100 candidates each.

A split gives two thirds of a table to tune on, with medians and z-scores from those rows, and
holds a third out. Each table is split twice for the forest and 5 times for the SVM. The three
tuners share the space and 3 folds, and maximise AUC; a time covers the search and the refit. A
forest's held-out AUC is the mean of 10 refits, so that it shows the setting and not the seed.
Forests have 10 to 50 trees, to keep the peers' time within minutes.
"""

import time
from collections.abc import Iterator

import numpy as np
import optuna
import pandas as pd
from scipy.stats import gmean, loguniform, randint, sem
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    RandomizedSearchCV,
    StratifiedKFold,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import DATA, table
from swarmdx.estimators.search_cv import SwarmSearchCV

CANDIDATES = 100
SPLITS = {"Forest": 2, "SVM": 5}
SHARED = {"cv": StratifiedKFold(3, shuffle=True, random_state=0), "scoring": "roc_auc"}
# Whole-number limits are uniform, and real ones log-uniform.
LEARNERS = {
    "Forest": (
        RandomForestClassifier(random_state=0),
        {
            "n_estimators": (10, 50),
            "max_depth": (2, 20),
            "min_samples_leaf": (1, 10),
            "max_features": (0.1, 1.0),
        },
    ),
    "SVM": (SVC(), {"C": (1e-2, 1e3), "gamma": (1e-4, 10.0)}),
}


def tables() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    folder = DATA / "tables"
    yield "Breast cancer", *load_breast_cancer(return_X_y=True, as_frame=True)
    pima = pd.read_csv(folder / "pima_diabetes.csv")
    yield "Pima", pima, pima.pop("Outcome")
    heart = pd.read_csv(next(folder.glob("heart_disease/*cleveland*")), header=None, na_values="?")
    yield "Cleveland", heart, heart.pop(13) > 0
    sani = pd.read_excel(folder / "z_alizadeh_sani.xlsx", engine="calamine")
    yield "Z-Alizadeh Sani", sani, sani.pop("Cath") == "Cad"
    sylhet = pd.read_csv(folder / "diabetes_data_upload.csv").drop_duplicates()
    yield "Sylhet, distinct rows", sylhet, sylhet.pop("Class") == "Positive"


def split(frame: pd.DataFrame, labels: pd.Series, seed: int) -> tuple[tuple, tuple]:
    X, y = pd.get_dummies(frame, drop_first=True).to_numpy(float), labels.to_numpy(int)
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)
    prepare = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit(X)
    return (prepare.transform(X), y), (prepare.transform(X_test), y_test)


def distributions(limits: dict) -> dict:
    return {
        name: randint(low, high + 1) if isinstance(low, int) else loguniform(low, high)
        for name, (low, high) in limits.items()
    }


def by_swarmdx(estimator, limits, X, y):
    tuner = SwarmSearchCV(estimator, distributions(limits), budget=CANDIDATES, **SHARED).fit(X, y)
    assert tuner.n_evaluations_ == CANDIDATES, "repeats would make the comparison unfair"
    return tuner.best_estimator_


def by_optuna(estimator, limits, X, y):
    def objective(trial: optuna.Trial) -> float:
        params = {
            name: trial.suggest_int(name, low, high)
            if isinstance(low, int)
            else trial.suggest_float(name, low, high, log=True)
            for name, (low, high) in limits.items()
        }
        return cross_val_score(clone(estimator).set_params(**params), X, y, **SHARED).mean()

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, n_trials=CANDIDATES)
    return clone(estimator).set_params(**study.best_params).fit(X, y)


def by_random_search(estimator, limits, X, y):
    options = {"n_iter": CANDIDATES, "random_state": 0, **SHARED}
    return RandomizedSearchCV(estimator, distributions(limits), **options).fit(X, y).best_estimator_


def held_out_auc(model, train: tuple, test: tuple) -> float:
    seeds = range(10 if isinstance(model, RandomForestClassifier) else 1)
    refits = (clone(model).set_params(random_state=seed).fit(*train) for seed in seeds)
    return float(np.mean([get_scorer("roc_auc")(refit, *test) for refit in refits]))


def measure(estimator, limits: dict, train: tuple, test: tuple) -> np.ndarray:
    """Seconds, then held-out AUC, for each tuner."""
    by_swarmdx(estimator, limits, *train)  # Compiles the kernel.
    results = []
    for tune in (by_swarmdx, by_optuna, by_random_search):
        start = time.process_time()
        model = tune(estimator, limits, *train)
        results.append((time.process_time() - start, held_out_auc(model, train, test)))
    return np.array(results).T


def row(learner: str, name: str, results: np.ndarray) -> list[str]:
    """`results` is (splits, seconds or AUC, tuners)."""
    times, aucs = gmean(results[:, 0]), results[:, 1]
    ratios = [f"{peer / times[0]:.0f}×" for peer in times[1:]]
    return [learner, name, f"{times[0]:.2f}", *ratios, *(f"{auc:.3f}" for auc in aucs.mean(axis=0))]


def run() -> str:
    rows, notes = [], []
    for learner, (estimator, limits) in LEARNERS.items():
        results = []
        for name, frame, labels in tables():
            splits = (split(frame, labels, seed) for seed in range(SPLITS[learner]))
            results.append(np.array([measure(estimator, limits, *parts) for parts in splits]))
            rows.append(row(learner, name, results[-1]))
        pooled = np.concatenate(results)
        rows.append(row(learner, "**Mean** (geometric for times)", pooled))
        gains = pooled[:, 1, :1] - pooled[:, 1, 1:]
        optuna_gain, random_gain = (f"{g.mean():+.4f} ± {sem(g):.4f}" for g in gains.T)
        notes.append(f"{learner}: {optuna_gain} and {random_gain}.")
    header = ["Learner", "Table", "swarmdx, s", "Optuna ÷ ours", "Randomized ÷ ours"]
    return (
        table([*header, "Held-out AUC: swarmdx", "Optuna", "Randomized"], rows)
        + "\n\nOur held-out AUC less Optuna's and less `RandomizedSearchCV`'s, with the standard "
        + f"error over splits. {' '.join(notes)}"
    )
