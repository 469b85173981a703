"""The checks before a search. They see all rows, so they only remove columns and join groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from swarmdx.core.arrays import IntArray
from swarmdx.core.cohort import Cohort, Finding
from swarmdx.core.copies import group_copies, row_patterns
from swarmdx.core.errors import InputError, list_names
from swarmdx.core.splits import feasible_folds
from swarmdx.tables import unusable
from swarmdx.tables.cohorts import join_codes
from swarmdx.tables.columns import Names, flags, names_a_patient
from swarmdx.tables.doubts import find_doubts
from swarmdx.tables.extracted import BOOKKEEPING_PREFIX, IMAGE_GROUP, OUTLINE_FLAG, PATIENT_KNOWN
from swarmdx.tables.identifiers import is_identifier, level_codes, name_stems
from swarmdx.tables.leaks import recurs_with_outcome, strong_columns
from swarmdx.tables.options import DataOptions

_NARROW = 2000


def audit(cohort: Cohort, options: DataOptions, n_folds: int = 5) -> Cohort:
    """`cohort` without its misleading columns, with its groups joined and its findings added."""
    names = Names([*cohort.features.columns.tolist(), *cohort.others.columns])
    allowed = set(filter(None, map(names.get, options.allow)))
    kept = allowed | set(filter(None, map(names.get, options.require)))
    group = names.get(options.group) if options.group else None

    cohort = _group_patients(cohort, group, n_folds)
    cohort = _check_images(cohort, group)
    if cohort.kind == "table":
        # The normalisation's own filter deals with genes that are never expressed.
        cohort = _remove_constants(cohort, kept)
    cohort = _remove_leaks(cohort, kept)
    if cohort.features.columns.empty:
        reasons = " ".join(found.message for found in cohort.findings if found.action)
        raise InputError(f"No column is left to predict from. {reasons}".strip())
    cohort = _group_copies(cohort, cohort.features, n_folds)
    cohort = _check_folds(cohort, n_folds)
    return _report(cohort, *find_doubts(cohort))


def group_for_validation(cohort: Cohort, group: str | None) -> Cohort:
    """A frozen model needs no audit, but its intervals must count each patient once."""
    cohort = _group_patients(cohort, group)
    # Rows match by chance on a small panel, so they are compared on all that was measured.
    measured = [name for name, column in cohort.others.items() if not is_identifier(name, column)]
    return _group_copies(cohort, pd.concat([cohort.features, cohort.others[measured]], axis=1))


def _report(cohort: Cohort, *findings: Finding) -> Cohort:
    return replace(cohort, findings=(*cohort.findings, *findings))


def _remove(cohort: Cohort, finding: Finding) -> Cohort:
    removed = list(finding.columns)
    others = pd.concat([cohort.others, cohort.features[removed]], axis=1)
    cohort = replace(cohort, features=cohort.features.drop(columns=removed), others=others)
    return _report(cohort, finding)


def _n_groups(groups: IntArray | None, n_rows: int) -> int:
    return n_rows if groups is None else len(pd.unique(groups))


def _group_patients(cohort: Cohort, group: str | None, n_folds: int = 5) -> Cohort:
    """Join the rows of each patient. A patient column always counts; a guess, only without one."""
    identifiers = [
        name
        for name, column in cohort.others.items()
        if name not in (group, "mask") and not name.startswith(BOOKKEEPING_PREFIX)
        if not _was_unusable(cohort, name) and is_identifier(name, column)
    ]
    patients = list(filter(names_a_patient, identifiers))
    before = cohort
    for name in patients:
        advice = f"If it does not name patients, add `{flags('--allow', [name])}`."
        cohort = _join_patients(cohort, level_codes(cohort.others[name]), name, "", advice)
    if group is not None or cohort is not before:
        return cohort
    for name, codes, part in _possible_patients(cohort, patients or identifiers):
        joined = _joined(cohort, codes)
        # A doctor's or a ward's number can chain everyone into one group.
        is_small = np.bincount(joined).max() <= len(joined) / 3
        if is_small and feasible_folds(cohort.y, joined, n_folds) >= 2:
            advice = "If another column names the patients, give it as `--group COLUMN`."
            if (cohort := _join_patients(cohort, codes, name, part, advice)) is not before:
                break
    return cohort


def _possible_patients(cohort: Cohort, names: list[str]) -> Iterator[tuple[str, IntArray, str]]:
    """Identifiers, the coarsest first, then their values' stems, then what behaves like one."""
    codes = {name: level_codes(cohort.others[name]) for name in names}
    for name in sorted(names, key=lambda name: codes[name].max()):
        yield name, codes[name], ""
    for name in names:
        if (stems := name_stems(cohort.others[name], cohort.y)) is not None:
            yield name, stems, "the stems of "
    if cohort.kind == "table" and cohort.extraction is None and cohort.features.shape[1] <= _NARROW:
        for name, column in cohort.features.items():
            if recurs_with_outcome(column, cohort.y):
                yield name, level_codes(column), ""


def _joined(cohort: Cohort, codes: IntArray) -> IntArray:
    return join_codes(codes) if cohort.groups is None else join_codes(codes, cohort.groups)


def _join_patients(cohort: Cohort, codes: IntArray, name: str, part: str, advice: str) -> Cohort:
    joined = _joined(cohort, codes)
    if _n_groups(joined, len(codes)) == _n_groups(cohort.groups, len(codes)):
        return cohort
    n_rows, n_patients = int((codes >= 0).sum()), codes.max() + 1
    message = f"By {part}{name!r}, {n_rows:,} rows come from {n_patients:,} patients."
    action = "Each patient's rows stay on one side of every split."
    finding = Finding("repeated_patients", message, (name,), action, advice)
    return _report(replace(cohort, groups=joined), finding)


def _was_unusable(cohort: Cohort, name: str) -> bool:
    return any(name in f.columns for f in cohort.findings if f.kind in unusable.ADVICE)


def _check_images(cohort: Cohort, group: str | None) -> Cohort:
    others = cohort.others
    if cohort.extraction is None:
        if Names(others.columns).get("image") is None:
            return cohort
        message = "The table names images, which only `swarmdx extract` reads."
        advice = "To learn from them, extract first, and fit the table that it writes."
        return _report(cohort, Finding("unread_images", message, (), "Left out.", advice))
    is_known = others.get(PATIENT_KNOWN, pd.Series(0, others.index)) == 1
    for name in others:
        if name == group or names_a_patient(name):
            is_known |= others[name].notna()
    if not is_known.all():
        finding = Finding(
            "no_patient_ids",
            f"{(~is_known).sum():,} of {len(is_known):,} images have no patient id. If a patient "
            "gave several, the model can score by recognising the patient, and the estimate may "
            "be far too high.",
            action="Near-identical images stay together, which is only part of the cure.",
            advice="Extract from a manifest with a `patient` column, and add `--group patient`.",
        )
        cohort = replace(cohort, findings=(finding, *cohort.findings))
    if IMAGE_GROUP in others and (
        n_alike := others[IMAGE_GROUP].dropna().duplicated(keep=False).sum()
    ):
        message = f"{n_alike:,} images are like another, or share its DICOM patient."
        action = "They stay on one side of every split."
        cohort = _report(cohort, Finding("similar_images", message, action=action))
    if OUTLINE_FLAG in others and (n_flagged := others[OUTLINE_FLAG].count()):
        message = f"The outline is in doubt in {n_flagged:,} of {len(others):,} images."
        advice = "Look at them on the contact sheet, and supply masks for those that are wrong."
        cohort = _report(cohort, Finding("flagged_outlines", message, advice=advice))
    return cohort


def _remove_constants(cohort: Cohort, kept: set[str]) -> Cohort:
    features = cohort.features
    is_number = features.dtypes.to_numpy() == np.dtype(float)
    values = (features if is_number.all() else features.loc[:, is_number]).to_numpy(dtype=float)
    varies = np.ones(len(is_number), dtype=bool)
    varies[is_number] = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    varies[~is_number] = [features[name].nunique() > 1 for name in features.columns[~is_number]]
    constant = tuple(name for name in features.columns[~varies] if name not in kept)
    if not constant:
        return cohort
    message = f"These hold at most one value: {list_names(constant)}."
    advice = ""
    if (features[list(constant)].count() % len(features)).any():
        advice = "Where an empty cell means 'no', fill it in: it is read as not recorded."
    return _remove(cohort, Finding("constant", message, constant, "Left out.", advice))


def _remove_leaks(cohort: Cohort, kept: set[str]) -> Cohort:
    strong = []
    for found in strong_columns(cohort.features, cohort.y, genes=cohort.kind == "expression"):
        name = found.column
        if not found.is_leak:
            strong.append(name)
            continue
        rule = f"Whether {name!r} is missing" if found.by_missing else f"{name!r} alone"
        message = (
            f"{rule} tells the outcome for at least {int(found.recall * 100)}% of every class."
        )
        if name in kept:
            advice = "Kept, as asked. The estimate holds only if it is known before the diagnosis."
            cohort = _report(cohort, Finding("allowed_leak", message, (name,), advice=advice))
        else:
            advice = f"If it is truly known before the diagnosis, add `{flags('--allow', [name])}`."
            cohort = _remove(cohort, Finding("leak", message, (name,), "Left out.", advice))
    if strong and cohort.kind == "table":
        finding = Finding(
            "strong",
            f"Each of these nearly separates the classes alone: {list_names(strong)}.",
            tuple(strong),
            advice=f"If the diagnosis rests on them, add `{flags('--drop', strong)}`.",
        )
        cohort = _report(cohort, finding)
    return cohort


def _group_copies(cohort: Cohort, columns: pd.DataFrame, n_folds: int = 5) -> Cohort:
    """Join the rows that are equal in all of `columns`, unless chance explains it."""
    n_rows = len(cohort.y)
    patterns = row_patterns(columns)
    n_repeats = n_rows - int(patterns.max()) - 1
    if not n_repeats:
        return cohort
    groups = group_copies(columns, cohort.y, cohort.groups, n_folds)
    message = f"{n_repeats:,} of {n_rows:,} rows repeat an earlier row's predictors"
    if _n_groups(groups, n_rows) < _n_groups(cohort.groups, n_rows):
        finding = Finding(
            "duplicates",
            f"{message}: possible copies.",
            action="Matching rows stay on one side of every split, except for patterns so common "
            "that chance explains them.",
            advice="Delete true copies from the file. Rows that match by chance need nothing.",
        )
        return _report(replace(cohort, groups=groups), finding)
    if _n_groups(_joined(cohort, patterns), n_rows) == _n_groups(cohort.groups, n_rows):
        return cohort
    finding = Finding(
        "matching_rows",
        f"{message}. With so few distinct rows that is to be expected, so they are split freely.",
        advice="If some are the same patient, name the patient's column with `--group`.",
    )
    return _report(cohort, finding)


def _check_folds(cohort: Cohort, n_folds: int) -> Cohort:
    groups = np.arange(len(cohort.y)) if cohort.groups is None else cohort.groups
    counts = [len(pd.unique(groups[cohort.y == k])) for k in range(len(cohort.outcome.classes))]
    scarce = [name for name, count in zip(cohort.outcome.classes, counts, strict=True) if count < 2]
    if scarce:
        unit = "row" if cohort.groups is None else "patient or group of rows"
        raise InputError(
            f"In column {cohort.outcome.column!r}, only 1 {unit} has the outcome "
            f"{list_names(scarce)}, which is too few to both learn from and test. Correct the "
            "label if it is a slip, pool classes with `--positive`, or collect more cases."
        )
    if min(counts) >= n_folds:
        return cohort
    message = f"The rarest class is too small for {n_folds} folds."
    return _report(cohort, Finding("fewer_folds", message, action=f"{min(counts)} folds are used."))
