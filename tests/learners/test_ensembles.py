import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from swarmdx.core.errors import InputError
from swarmdx.core.splits import make_folds
from swarmdx.learners.ensembles import ENSEMBLE_MODES, make_ensemble
from swarmdx.learners.export import export
from tests.learners.test_export import problem
from tests.model.examples import small_estimator


def fitted_ensemble(mode, members, X, y, groups=None):
    members = [small_estimator(each) if isinstance(each, str) else each for each in members]
    return clone(make_ensemble(mode, members, folds=make_folds(y, groups), seed=0)).fit(X, y)


@pytest.mark.parametrize("mode", ENSEMBLE_MODES)
@pytest.mark.parametrize(
    "members", [["svm", "xgboost", "knn", "nlr"], ["knn", "lda"]], ids="+".join
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_an_ensembles_export_answers_as_it_does(mode, members, n_classes):
    X, y, everyone = problem(n_classes)
    fitted = fitted_ensemble(mode, members, X, y)
    predictor = export(fitted)
    predictor.check(5, n_classes)
    probabilities = predictor.probabilities(everyone)
    np.testing.assert_allclose(probabilities, fitted.predict_proba(everyone), atol=1e-6)
    clear = np.diff(np.sort(probabilities)[:, -2:])[:, 0] > 1e-12
    chosen = predictor.scores(everyone).argmax(axis=1)
    np.testing.assert_array_equal(chosen[clear], fitted.predict(everyone)[clear])
    assert fitted.score(X, y) > 0.75


@pytest.mark.parametrize("mode", ENSEMBLE_MODES)
@pytest.mark.parametrize("member", ["svm", "knn"])
def test_a_class_of_two_patients_and_text_labels_survive(mode, member):
    X, y, _ = problem(2, n_rows=60)
    labels = np.array(["no", "yes", "rare"])[np.r_[2, 2, y[2:]]]
    fitted = fitted_ensemble(mode, [member, "logistic"], X, labels)
    assert fitted.predict_proba(X).shape == export(fitted).probabilities(X).shape == (60, 3)
    assert fitted.score(X, labels) > 0.7


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_is_scikit_learns_samme(n_classes):
    X, y, everyone = problem(n_classes)
    stump = DecisionTreeClassifier(max_depth=1)
    ours, theirs = (
        fitted_ensemble("boosting", [stump], X, y),
        AdaBoostClassifier(stump, n_estimators=10),
    )
    np.testing.assert_allclose(ours.weights_, theirs.fit(X, y).estimator_weights_)
    np.testing.assert_array_equal(ours.predict(everyone), theirs.predict(everyone))


@pytest.mark.parametrize("name", ["logistic", "svm", "xgboost"])
def test_boosting_starts_from_the_learner_as_it_was_tuned(name):
    X, y, _ = problem(2)
    first, plain = fitted_ensemble("boosting", [name], X, y).estimators_[0], small_estimator(name)
    np.testing.assert_allclose(export(first).scores(X), export(plain.fit(X, y)).scores(X))


def test_boosting_keeps_a_perfect_or_a_useless_first_fit_and_stops():
    X, y, _ = problem(2)
    assert len(fitted_ensemble("boosting", [DecisionTreeClassifier()], X, y).estimators_) == 1
    assert len(fitted_ensemble("boosting", ["tree"], 0 * X, np.arange(150) % 2).estimators_) == 1


def test_bagging_fits_ten_bootstrap_samples_of_full_size():
    members = fitted_ensemble("bagging", ["knn"], *problem(2)[:2]).estimators_
    samples = [export(member).rows for member in members]
    assert [len(rows) for rows in samples] == [150] * 10
    assert len({rows.tobytes() for rows in samples}) == 10
    assert np.mean([len(np.unique(rows, axis=0)) for rows in samples]) == pytest.approx(95, abs=4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_stacking_is_scikit_learns(n_classes):
    X, y, everyone = problem(n_classes)
    members = [(name, small_estimator(name)) for name in ("lda", "knn", "tree")]
    theirs = StackingClassifier(members, cv=make_folds(y)).fit(X, y)
    ours = fitted_ensemble("stacking", dict(members).values(), X, y)
    np.testing.assert_allclose(ours.predict_proba(everyone), theirs.predict_proba(everyone))


def test_the_super_learner_weighs_by_non_negative_least_squares():
    (X, y, _), members = problem(2), [small_estimator(name) for name in ("lda", "knn", "tree")]
    options = {"cv": make_folds(y), "method": "predict_proba"}
    held_out = np.column_stack([cross_val_predict(m, X, y, **options)[:, 1] for m in members])
    weights = nnls(held_out, y)[0]
    fitted = fitted_ensemble("super-learner", members, X, y)
    np.testing.assert_allclose(fitted.weights_, weights / weights.sum())


def test_max_voting_gives_vote_shares_and_settles_ties_by_mean_probability():
    X, y, everyone = problem(2)
    fitted = fitted_ensemble("max-voting", ["lda", "knn"], X, y)
    each = np.array([member.predict_proba(everyone)[:, 1] for member in fitted.estimators_])
    shares = (each > 0.5).mean(axis=0)
    assert (shares == 0.5).sum() > 5
    np.testing.assert_array_equal(fitted.predict_proba(everyone)[:, 1], shares)
    expected = np.where(shares == 0.5, each.mean(axis=0) > 0.5, shares)
    np.testing.assert_array_equal(fitted.predict(everyone), expected)
    np.testing.assert_array_equal(export(fitted).scores(everyone).argmax(axis=1), expected)


@pytest.mark.parametrize("mode", ["bagging", "stacking", "super-learner", "average-voting"])
def test_copies_of_a_patient_do_not_make_an_svm_confident_on_noise(mode):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    X, y, memoriser = rng.normal(size=(60, 5))[groups], groups % 2, SVC(C=100, gamma=2)

    def confidence(groups):
        probabilities = fitted_ensemble(mode, [memoriser], X, y, groups).predict_proba(X)
        return probabilities[np.arange(len(y)), y].mean()

    assert confidence(None) > 0.9
    assert confidence(groups) < 0.75


def test_folds_for_other_rows_are_refused():
    X, y, _ = problem(2)
    with pytest.raises(InputError, match="divide 150 rows"):
        make_ensemble("stacking", [SVC()], folds=make_folds(y)).fit(X[:100], y[:100])


@pytest.mark.parametrize("mode", ENSEMBLE_MODES)
def test_a_member_that_takes_groups_is_told_which_rows_belong_together(mode):
    groups, splits = np.repeat(np.arange(30), 3), []

    class Recorder(KNeighborsClassifier):
        def fit(self, X, y, groups):
            splits.append(len(set(zip(X[:, 0], groups, strict=True))) - len(set(X[:, 0])))
            return super().fit(X, y)

    fitted_ensemble(mode, [Recorder()], groups[:, None], groups % 2, groups)
    assert set(splits) == {0}
