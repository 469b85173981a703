"""Frozen dataclasses to and from JSON's own types, guided by their annotations.

The names of the fields are therefore the names in model.json, and cannot change within a format.
"""

import dataclasses
import math
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from swarmdx.core.arrays import Array, FloatArray, IntArray


class MalformedError(ValueError):
    """The parts of a model do not fit together."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise MalformedError(problem)


def to_record(value: Any) -> Any:
    if hasattr(value, "to_json"):
        return to_record(value.to_json())
    if dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return to_record({"kind": value.kind, **fields} if hasattr(value, "kind") else fields)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(key): to_record(item) for key, item in value.items()}
    return [to_record(item) for item in value] if isinstance(value, list | tuple) else value


def from_record(expected: Any, record: Any, kinds: Mapping[str, type], name: str) -> Any:
    """`record` as the type `expected`. One with a "kind" becomes the class in `kinds`."""
    wrong = f"{name!r} has the wrong form"
    origin, arguments = get_origin(expected), get_args(expected)
    if expected is Any:
        return record
    if expected in (FloatArray, IntArray):
        return _array(record, np.float64 if expected == FloatArray else np.intp, wrong)
    if origin is UnionType and arguments[1] is NoneType:
        return None if record is None else from_record(arguments[0], record, kinds, name)
    if origin is tuple:
        require(isinstance(record, list), wrong)
        return tuple(from_record(arguments[0], item, kinds, name) for item in record)
    if expected is float:
        require(type(record) in (int, float) and math.isfinite(record), wrong)
        return float(record)
    if expected in (str, int, bool):
        require(type(record) is expected, wrong)
        return record

    require(isinstance(record, dict), wrong)
    if origin is Mapping:
        return {key: from_record(arguments[1], item, kinds, name) for key, item in record.items()}
    if hasattr(expected, "from_json"):
        return expected.from_json(record)
    if any(issubclass(known, expected) for known in kinds.values()):
        record = dict(record)
        kind = str(record.pop("kind", None))
        require(kind in kinds, f"the kind {kind[:40]!r} is unknown, and may need a newer swarmdx")
        require(issubclass(kinds[kind], expected), wrong)
        expected = kinds[kind]
    types = _field_types(expected)
    require(record.keys() == types.keys(), f"{name!r} must hold exactly {', '.join(types)}")
    return expected(**{key: from_record(types[key], record[key], kinds, key) for key in types})


@cache
def _field_types(record_class: Any) -> dict[str, Any]:
    hints = get_type_hints(record_class)
    return {field.name: hints[field.name] for field in dataclasses.fields(record_class)}


def _array(record: Any, dtype: type, wrong: str) -> Array:
    require(isinstance(record, list), wrong)
    # Objects, because NumPy would pad every number to the length of one long text among them.
    cells = np.array(record, dtype=object)
    allowed = {int} if dtype is np.intp else {int, float}
    require(cells.ndim <= 2 and set(map(type, cells.flat)) <= allowed, wrong)
    array: Array = cells.astype(dtype)
    require(np.isfinite(array).all(), wrong)
    return array
