import numpy as np
import pytest
from sklearn import metrics as oracle

from swarmdx.core import metrics


@pytest.mark.parametrize("n_classes", [2, 4])
def test_measures_match_scikit_learn(n_classes):
    rng = np.random.default_rng(n_classes)
    y = rng.integers(n_classes, size=200)
    votes = rng.integers(1, 5, size=(200, n_classes)) + 2 * np.eye(n_classes)[y]
    proba = votes / votes.sum(axis=1, keepdims=True)
    called = proba.argmax(axis=1)
    binary = n_classes == 2
    average = "binary" if binary else "macro"
    scores = proba[:, 1] if binary else proba
    expected = {
        "auc": oracle.roc_auc_score(y, scores, multi_class="ovr"),
        "brier": oracle.brier_score_loss(y, scores, scale_by_half=True),
        "log_loss": oracle.log_loss(y, proba),
        "accuracy": oracle.accuracy_score(y, called),
        "balanced_accuracy": oracle.balanced_accuracy_score(y, called),
        "mcc": oracle.matthews_corrcoef(y, called),
        "kappa": oracle.cohen_kappa_score(y, called),
        "sensitivity": oracle.recall_score(y, called, average=average),
        "ppv": oracle.precision_score(y, called, average=average),
        "f1": oracle.f1_score(y, called, average=average),
        "jaccard": oracle.jaccard_score(y, called, average=average),
    }
    ours = metrics.confusion_metrics(metrics.confusion(y, called, n_classes)) | {
        "auc": metrics.auc(y, proba),
        "brier": metrics.brier(y, proba),
        "log_loss": metrics.log_losses(y, proba).mean(),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([[34, 16], [8, 12]], [0.6571429, 0.5, 0.258199, 0.3333333, 0.25]),
        ([[46, 4], [2, 18]], [0.9142857, 0.8571429, 0.797961, 0.75, 0.796117]),
        ([[45, 5], [2, 18]], [0.9, 0.8372093, 0.769444, 0.72, 0.76555]),
    ],
)
def test_the_islet_study_vectors(counts, expected):
    measures = metrics.confusion_metrics(np.array(counts))
    names = ["accuracy", "f1", "mcc", "jaccard", "kappa"]
    assert [measures[name] for name in names] == pytest.approx(expected, abs=1e-5)


def test_a_ratio_over_zero_is_undefined_except_mcc():
    measures = metrics.confusion_metrics(np.array([[7, 0], [3, 0]]))
    assert np.isnan(measures["ppv"])
    assert (measures["mcc"], measures["specificity"], measures["npv"]) == (0, 1, 0.7)
