"""Arithmetic on four numbers at once.

Numba vectorises long loops but not four sums side by side, so the one instruction that the sweeps
need is spelled out for LLVM, which turns it into whatever the processor has.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from gridmdp_envs.model.arrays import Floats

LANES = 4
Four: TypeAlias = tuple[float, float, float, float]


def _add_scaled(_: object, totals: Any, array: Any, index: Any, factor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, source, start, scalar = arguments
        vector = ir.VectorType(ir.DoubleType(), LANES)
        entries = context.make_array(array)(context, builder, source)
        if numba.config.BOUNDSCHECK:
            first = context.cast(builder, start, index, numba.intp)
            for end in (first, builder.add(first, first.type(LANES - 1))):
                cgutils.do_boundscheck(context, builder, end, entries.nitems)
        address = builder.gep(entries.data, [start])
        weights = builder.load(builder.bitcast(address, vector.as_pointer()), align=8)
        factors = result = ir.Constant(vector, None)
        lanes = [ir.IntType(32)(lane) for lane in range(LANES)]
        for lane, total in zip(lanes, cgutils.unpack_tuple(builder, sums), strict=True):
            factors = builder.insert_element(factors, scalar, lane)
            result = builder.insert_element(result, total, lane)
        result = builder.fadd(result, builder.fmul(weights, factors, flags=["contract"]), flags=["contract"])
        return context.make_tuple(builder, totals, [builder.extract_element(result, lane) for lane in lanes])

    return totals(totals, array, index, factor), generate


def _interpreted(totals: Four, array: Floats, index: int, factor: float) -> Four:
    return tuple(totals + array[index : index + LANES] * factor)


add_scaled = cast(
    Callable[[Four, Floats, int, float], Four],
    _interpreted if numba.config.DISABLE_JIT else intrinsic(_add_scaled),
)
"""`add_scaled(totals, array, index, factor)` is `totals + array[index : index + 4] * factor`, in a kernel."""
