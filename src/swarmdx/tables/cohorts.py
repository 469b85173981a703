"""From a table to a cohort: the outcome, the candidate predictors, and what is set aside."""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from swarmdx.core.arrays import IntArray
from swarmdx.core.cohort import Cohort, Finding, Outcome
from swarmdx.core.copies import join_groups
from swarmdx.core.errors import InputError, list_names
from swarmdx.core.names import name_key
from swarmdx.tables import cells, limits
from swarmdx.tables.columns import Names, flags, missing_codes, words
from swarmdx.tables.identifiers import is_identifier, level_codes
from swarmdx.tables.options import DataOptions
from swarmdx.tables.outcome import choose_outcome, class_numbers, match_outcome, other_spellings
from swarmdx.tables.reading import open_table, read_whole
from swarmdx.tables.values import as_categories

EXTRACTION, IMAGE_GROUP = "swarmdx_extraction", "swarmdx_group"

_DATE_WORDS = {"date", "dob", "datetime", "timestamp", "birthdate"}
_NARROW = 2000


def build_cohort(frame: pd.DataFrame, options: DataOptions, known: Outcome | None = None) -> Cohort:
    """The cohort in any DataFrame, not yet audited. `known` is a fitted model's outcome."""
    with open_table(frame, options) as source:
        typed = read_whole(source, options)
    typed.attrs = {**frame.attrs, **typed.attrs}
    return assemble(typed, options, known)


def assemble(
    frame: pd.DataFrame,
    options: DataOptions,
    known: Outcome | None = None,
    aside: Collection[str] = (),
) -> Cohort:
    """The cohort in a typed table. The columns `aside` are predictors only if asked for."""
    names = Names(frame.columns.tolist())
    if not (options.target or known):
        raise InputError(f"Name the outcome with `--target`: one of {list_names(names.names, 24)}.")
    target = names.find(options.target or (known.column if known else ""))
    group = names.find(options.group) if options.group else None
    dropped = names.find_all(options.drop)
    required = names.find_all(options.require)
    kept = {*required, *names.find_all(options.allow)} - {target}
    _refuse_clashes(target, group, dropped, required)

    labels = as_categories(frame[target])
    has_outcome = labels.codes >= 0
    findings = list(_reading_findings(frame.attrs))
    outcome, y = _outcome(labels[has_outcome], target, options, known, findings)
    rows = np.flatnonzero(has_outcome)
    frame = (frame if has_outcome.all() else frame.iloc[rows]).reset_index(drop=True)
    frame.attrs = {}

    is_text = frame.dtypes.to_numpy() != np.dtype(float)
    set_aside = {*dropped, *filter(None, [group]), *(set(aside) - kept)}
    if EXTRACTION in frame:
        carried = {name for name in names.names if not name.startswith("ct_")}
        set_aside |= {n for n in carried if n not in kept or _is_bookkeeping(n)}
    # Among thousands of numeric columns, only those at either end are looked at one by one.
    edge = _NARROW if len(is_text) <= _NARROW else 5
    is_text[:edge] = is_text[-edge:] = True
    looked_at = [name for name in frame.columns[is_text] if name != target]
    identifiers = []
    unusable: dict[str, list[str]] = {"dates": [], "free_text": []}
    for name in looked_at:
        kind = None if name == group else _unusable_kind(name, frame[name])
        if kind and (name not in kept or frame[name].dtype.kind != "f"):
            if name in kept:
                raise InputError(
                    f"Column {name!r} holds {kind.replace('_', ' ')}, which cannot be a predictor. "
                    "Put a number or a category derived from it in a column of its own."
                )
            unusable[kind] += [] if name in set_aside else [name]
        elif (
            name not in kept
            and not name.startswith("swarmdx_")
            and is_identifier(name, frame[name])
        ):
            identifiers.append(name)
    findings += _set_aside_findings(unusable, [n for n in identifiers if n not in set_aside])
    set_aside |= {*identifiers, *unusable["dates"], *unusable["free_text"]}
    set_aside.discard(target)

    others = frame[[name for name in names.names if name in set_aside]]
    features = _as_predictors(frame.drop(columns=[target, *set_aside]))
    groupings = [level_codes(frame[name]) for name in (group, IMAGE_GROUP) if name in frame]
    if group and (n_unknown := int(frame[group].isna().sum())):
        message = f"{n_unknown:,} rows have no value in {group!r}."
        findings.append(Finding("missing_groups", message, (group,), "Each is a group of its own."))
    n_without = int((~has_outcome).sum())
    return Cohort(
        features=features,
        y=y,
        outcome=outcome,
        source_rows=rows + 1,
        others=others,
        id_column=max(identifiers, key=lambda name: others[name].nunique(), default=None),
        groups=join_codes(*groupings) if groupings else None,
        findings=tuple(findings),
        excluded={"no outcome": n_without} if n_without else {},
        missing_codes=missing_codes(options.missing, names),
        extraction=_extraction(frame[EXTRACTION]) if EXTRACTION in frame else None,
    )


def join_codes(*groupings: IntArray) -> IntArray:
    """`join_groups` for codes in which -1 is unknown."""
    return join_groups(*(np.where(codes < 0, np.nan, codes) for codes in groupings))


def _is_bookkeeping(name: str) -> bool:
    return name in ("image", "mask") or name.startswith("swarmdx_")


def _refuse_clashes(
    target: str, group: str | None, dropped: list[str], required: list[str]
) -> None:
    roles: dict[str, set[str | None]] = {
        "--target": {target},
        "--require": set(required),
        "--group": {group},
        "--drop": set(dropped),
    }
    for first, second in combinations(roles, 2):
        # A grouping column is no predictor, so dropping it as well asks nothing new.
        for name in roles[first] & roles[second] if first != "--group" else ():
            raise InputError(f"Column {name!r} is given to both {first} and {second}. Choose one.")


def _outcome(
    labels: pd.Categorical,
    target: str,
    options: DataOptions,
    known: Outcome | None,
    findings: list[Finding],
) -> tuple[Outcome, IntArray]:
    counts = {label: count for label, count in labels.value_counts().items() if count}
    as_written = name_key(target) in map(name_key, options.allow) or len(counts) > limits.CLASSES
    meant = {} if as_written else other_spellings(counts)
    for rare, common in meant.items():
        findings.append(
            Finding(
                "merged_labels",
                f"The label {rare!r} is used once, and says the same as {common!r}.",
                (target,),
                "They are taken as one class.",
                f"To keep them apart, add `{flags('--allow', [target])}`.",
            )
        )
    # The short spelling names the class, unless the model knows it by the long one.
    known_keys = set(map(name_key, known.classes + known.positive)) if known else set()
    shown = {common: rare for rare, common in meant.items() if name_key(common) not in known_keys}
    shown |= {rare: common for rare, common in meant.items() if name_key(common) in known_keys}
    by_key = {name_key(label): other for label, other in shown.items()}
    positive = [by_key.get(name_key(label), label) for label in options.positive]
    merged = list(dict.fromkeys(shown.get(label, label) for label in counts))
    if known and not positive:
        outcome = match_outcome(merged, known, target)
    else:
        outcome = choose_outcome(merged, positive, target)
    numbers = class_numbers([shown.get(label, label) for label in labels.categories], outcome)
    return outcome, numbers[labels.codes]


def _unusable_kind(name: str, column: pd.Series) -> str | None:
    if column.dtype.kind == "f":
        is_date = _DATE_WORDS.intersection(words(name)) and column.median() > 10_000
        return "dates" if is_date else None
    distinct = column.dropna().unique()
    texts = [str(text) for text in distinct[:200]]
    if sum(map(cells.is_date, texts)) > len(texts) / 2:
        return "dates"
    n_words = np.mean([text.count(" ") + 1 for text in texts]) if texts else 0
    is_varied = len(distinct) > max(2, column.count() / 2) or len(distinct) > 1000
    return "free_text" if n_words >= 4 and is_varied else None


def _as_predictors(features: pd.DataFrame) -> pd.DataFrame:
    is_number = features.dtypes.to_numpy() == np.dtype(float)
    for name in features.columns[~is_number]:
        features[name] = column = as_categories(features[name])
        fix = f"Add `{flags('--drop', [name])}`, or pool its levels."
        limits.check(len(column.categories), limits.CATEGORY_LEVELS, repr(name), "levels", fix)
    numbers = features if is_number.all() else features.loc[:, is_number]
    if (infinite := np.isinf(numbers.to_numpy(dtype=float))).any():
        row, position = np.argwhere(infinite)[0]
        option = shlex.quote(f"{numbers.columns[position]}={numbers.iat[row, position]}")
        raise InputError(
            f"Column {numbers.columns[position]!r} is infinite in {infinite[:, position].sum():,} "
            f"rows. Correct them, or add `--missing {option}`."
        )
    return features


def _reading_findings(notes: Mapping[str, Any]) -> Iterator[Finding]:
    if skipped := notes.get("skipped_lines"):
        counts = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items())
        yield Finding("skipped_lines", f"Lines that hold no data: {counts}.", (), "Skipped.")
    if at_limit := notes.get("limits"):
        yield Finding(
            "detection_limits",
            f"{sum(at_limit.values()):,} cells of {list_names(at_limit)} give only a limit.",
            tuple(at_limit),
            "A result below a limit counts as half the limit, and one above as the limit.",
            "For another rule, replace those cells in the file.",
        )


def _set_aside_findings(unusable: Mapping[str, list[str]], identifiers: list[str]) -> list[Finding]:
    derive = "To use one, add a column derived from it, such as an age or a yes/no."
    findings = [
        Finding(
            kind,
            f"{kind.replace('_', ' ').capitalize()}: {list_names(names)}.",
            tuple(names),
            "Left out.",
            derive,
        )
        for kind, names in unusable.items()
        if names
    ]
    if identifiers:
        findings.append(
            Finding(
                "identifier",
                f"These name or count rows, and measure nothing: {list_names(identifiers)}.",
                tuple(identifiers),
                "Left out.",
                f"If that is wrong, add `{flags('--allow', identifiers)}`.",
            )
        )
    return findings


def _extraction(column: pd.Series) -> dict[str, Any]:
    try:
        settings = [json.loads(text) for text in column.dropna().unique()]
    except (TypeError, ValueError):
        settings = []
    if len(settings) != 1 or not isinstance(settings[0], dict):
        raise InputError(
            f"Column {EXTRACTION!r} must hold the same settings in every row. Run "
            "`swarmdx extract` on all the images at once, and leave that column as it is."
        )
    return settings[0]
