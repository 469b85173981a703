"""Two passes over a node's rows that treat a block of 16 columns as one vector.

numba vectorises only along a loop, and a node's rows are few and scattered. So the vector is
spelt out here, in LLVM's portable types, which it splits to suit any processor.

Both loops end on the last row's number, not on a count. That stops LLVM from unrolling them,
which costs more in mispredicted branches than it saves on so few rows.
"""

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.extending import intrinsic, models, register_model

from swarmdx.core.arrays import Array, IntArray
from swarmdx.core.jit import helper

BLOCK = 16


@helper
def find_extremes(table: Array, start: int, rows: Array, lows: Array, highs: Array) -> None:
    """Fill the block of `lows` and `highs` at `start`, over distinct `rows` of `table`."""
    i, last = 0, rows[-1]
    low = high = _load(table[last], start)
    while rows[i] != last:
        values = _load(table[rows[i]], start)
        low, high = _lesser(values, low), _greater(values, high)
        i += 1
    _store(lows, start, low)
    _store(highs, start, high)


@helper
def sum_lefts(
    table: Array, start: int, rows: Array, amounts: IntArray, thresholds: Array, lefts: IntArray
) -> None:
    """Fill the block of `lefts` at `start` with the amounts of the rows up to `thresholds`."""
    i, last = 0, rows[-1]
    limits, sums = _load(thresholds, start), _zeros()
    while True:
        sums = _add_up_to(sums, amounts[rows[i]], _load(table[rows[i]], start), limits)
        if rows[i] == last:
            break
        i += 1
    _store(lefts, start, sums)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"block of {dtype}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, BLOCK))


def _address(context: Any, builder: Any, array_type: Any, array: Any, start: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = context.get_value_type(_Vector(array_type.dtype))
    return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())


def _load_typer(_: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return _Vector(array.dtype)(array, types.intp), emit


def _store_typer(_: Any, array: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.none(array, types.intp, vector), emit


def _choice(comparison: str) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *args), *args)

    return intrinsic(lambda _, a, b: (a(a, b), emit))


def _add_up_to_typer(_: Any, sums: Any, amount: Any, values: Any, limits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.insert_element(args[0], args[1], ir.IntType(32)(0))
        spread = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), BLOCK)(None))
        within = builder.fcmp_ordered("<=", args[2], args[3])
        return builder.select(within, builder.add(args[0], spread), args[0])

    return sums(sums, amount, values, limits), emit


_load, _store, _add_up_to = map(intrinsic, (_load_typer, _store_typer, _add_up_to_typer))
_zeros = intrinsic(
    lambda _: (_Vector(types.int64)(), lambda *_: ir.VectorType(ir.IntType(64), BLOCK)(None))
)
_lesser, _greater = _choice("<"), _choice(">")
