"""Extremely randomised trees."""

from dataclasses import replace

from sklearn.ensemble import ExtraTreesClassifier

from swarmdx.learners.named import forest

LEARNER = replace(
    forest.LEARNER,
    name="extra-trees",
    title="Extra trees",
    build=lambda seed: ExtraTreesClassifier(random_state=seed),
)
