"""The learners that no library provides, each against its definition written out plainly."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn.linear_model import BayesianRidge
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from swarmdx.learners.adam import train_epoch
from swarmdx.learners.catalogue import get_learner
from swarmdx.learners.named.dense import DenseNetwork
from swarmdx.learners.targets import target_mse, target_outputs

SHAPES = [(60, 5), (20, 80)]


def problem(n_rows, n_columns):
    rng, y = np.random.default_rng(0), (np.arange(n_rows) % 3 == 0) * 1
    X = rng.normal(size=(n_rows, n_columns)) + rng.normal(0, 2, (n_rows, 1)) + y[:, None]
    X[:, 0] += 2 * y
    return X, y, 0.1 + 0.75 * y, np.insert(X, 0, 1, axis=1)


def build(name):
    return get_learner(name).build(0)


@pytest.mark.parametrize(
    "estimator",
    [*map(build, ["nlr", "linear", "gmm", "bldc", "sdc"]), DenseNetwork(epochs=10, rate=0.01)],
)
def test_scikit_learns_conventions(estimator):
    statuses = {result["status"] for result in check_estimator(estimator, on_skip=None)}
    assert statuses - {"skipped"} == {"passed"}


@pytest.mark.parametrize("shape", SHAPES)
def test_nlr_takes_levenberg_marquardts_steps(shape):
    X, y, t, design = problem(*shape)
    theta, damping = np.zeros(design.shape[1]), 1.0
    for _ in range(2000):
        output = expit(design @ theta)
        J = design * (output * (1 - output))[:, None]
        trial = theta + J.T @ np.linalg.solve(J @ J.T + damping * np.eye(len(t)), t - output)
        gain = np.mean((t - output) ** 2) - np.mean((t - expit(design @ trial)) ** 2)
        theta, damping = (trial, damping / 10) if gain > 0 else (theta, damping * 10)
        damping = np.clip(damping, 1e-10, 1e10)
        if abs(gain) < 1e-12:
            break
    fitted = build("nlr").fit(X, y)
    np.testing.assert_allclose(np.r_[fitted.intercept_, fitted.coef_[0]], theta, atol=1e-4)
    np.testing.assert_array_equal(fitted.predict(X), expit(design @ theta) > 0.475)
    assert shape[1] < shape[0] or target_mse(fitted, X, y) < 1e-12


@pytest.mark.parametrize("shape", SHAPES)
def test_linear_is_two_thousand_steps_of_gradient_descent(shape):
    X, y, t, design = problem(*shape)
    rate = min(0.01, 1 / np.linalg.eigvalsh(design.T @ design / len(t))[-1])
    theta = np.zeros(design.shape[1])
    for _ in range(2000):
        theta -= rate * design.T @ (design @ theta - t) / len(t)
    fitted = build("linear").fit(X, y)
    np.testing.assert_allclose(target_outputs(fitted, X)[:, 0], design @ theta, atol=1e-10)
    np.testing.assert_array_equal(fitted.predict(X), design @ theta > 0.475)


@pytest.mark.parametrize("shape", SHAPES)
def test_bldc_follows_mackays_updates_and_cuts_between_the_classes(shape):
    X, y, t, _ = problem(*shape)
    centred, goal, alpha, beta = X - X.mean(axis=0), t - t.mean(), 25.0, 1.0
    d = np.linalg.svd(centred, compute_uv=False) ** 2
    for _ in range(500):
        w = (
            centred.T
            @ np.linalg.lstsq(centred @ centred.T + alpha / beta * np.eye(len(t)), goal)[0]
        )
        gamma = np.sum(beta * d / (beta * d + alpha))
        alpha = np.clip(gamma / (w @ w), 1e-10, 1e10)
        beta = np.clip((len(t) - 1 - gamma) / np.sum((goal - centred @ w) ** 2), 1e-10, 1e10)
    outputs, fitted = t.mean() + centred @ w, build("bldc").fit(X, y)
    np.testing.assert_allclose(target_outputs(fitted, X)[:, 0], outputs, atol=1e-3)
    cut = (outputs[y == 0].mean() + outputs[y == 1].mean()) / 2
    np.testing.assert_array_equal(fitted.predict(X), outputs > cut)


def test_bldc_is_close_to_bayesian_ridge():
    X, y, t, _ = problem(400, 5)
    expected = BayesianRidge().fit(X, t).coef_
    np.testing.assert_allclose(build("bldc").fit(X, y).coef_[0], expected, atol=1e-4)


def test_sdc_sums_over_unsquared_distances():
    X, y, _, _ = problem(60, 5)
    terms = np.exp(-0.5 * cdist(X + 0.3, X))
    expected = terms[:, y == 1].sum(axis=1) / terms.sum(axis=1)
    np.testing.assert_allclose(build("sdc").fit(X, y).predict_proba(X + 0.3)[:, 1], expected)


def test_gmm_is_bayes_rule_over_a_mixture_for_each_class():
    X, y, _, _ = problem(60, 5)
    mixture = GaussianMixture(2, covariance_type="diag", reg_covar=0.1, random_state=0)
    joint = [mixture.fit(X[y == k]).score_samples(X) + np.log(np.mean(y == k)) for k in (0, 1)]
    np.testing.assert_allclose(build("gmm").fit(X, y).predict_proba(X), softmax(joint, axis=0).T)


@pytest.mark.parametrize("name", ["logistic", "svm-rbf"])
def test_a_probability_becomes_an_output_between_the_targets(name):
    X, y, t, _ = problem(60, 5)
    fitted = make_pipeline(StandardScaler(), build(name)).fit(X, y)
    expected = 0.1 + 0.75 * expit(fitted.decision_function(X))
    assert target_mse(fitted, X, y) == pytest.approx(np.mean((expected - t) ** 2))


@pytest.mark.parametrize("name", ["nlr", "linear", "logistic", "gmm", "bldc", "sdc", "svm-rbf"])
def test_with_more_classes_each_has_an_output(name):
    X, y = problem(60, 5)[0], np.arange(60) % 3
    assert target_outputs(build(name).fit(X, y), X).shape == (60, 3)


@pytest.mark.parametrize("activation", ["relu", "logistic"])
def test_the_network_takes_adams_steps_down_the_true_gradient(activation):
    rng, sizes = np.random.default_rng(0), np.array([3, 4, 5, 3])
    X, y, start = rng.normal(size=(5, 3)), rng.integers(3, size=5), rng.normal(size=59)

    def loss(parameters, rows):
        network = DenseNetwork(activation=activation)._network(parameters, sizes)
        return -np.log(network.probabilities(X)[rows, y[rows]]).mean()

    expected, mean, square = start.copy(), 0, 0
    for step, rows in enumerate([[0, 1], [2, 3], [4]], start=1):
        rises = [loss(expected + h, rows) - loss(expected - h, rows) for h in 1e-5 * np.eye(59)]
        gradient = np.array(rises) / 2e-5
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        rate = 0.01 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        expected -= rate * mean / (np.sqrt(square) + 1e-8)
    state = np.vstack([start, np.zeros((2, 59))])
    train_epoch(state, sizes, activation == "relu", X, y, np.arange(5), 2, 0.01, 0)
    np.testing.assert_allclose(state[0], expected, atol=1e-5)


def test_the_network_learns_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(600, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert build("dense").fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9


def test_the_best_epoch_is_picked_on_whole_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(50), 6)
    X, y = rng.normal(size=(50, 10))[groups], groups % 2

    def confidence(**groups):
        probabilities = DenseNetwork(rate=0.01, epochs=30).fit(X, y, **groups).predict_proba(X)
        return probabilities[np.arange(len(y)), y].mean()

    assert confidence() > 0.95
    assert confidence(groups=groups) < 0.8
