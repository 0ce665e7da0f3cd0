"""The few machine instructions that numba does not offer: SIMD vectors, and an atomic exchange.

LLVM splits a vector of 64 floats into whatever registers the CPU has (4 with AVX-512, 8 with AVX2, 16 with
NEON), so one source serves them all. numba's cache does not watch this file: clear it after an edit.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64
CACHE_LINE = 16  # floats
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType("lanes")


def _address(context: Any, builder: Any, signature: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, array).data, [position])


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """array[position : position + LANES], unchecked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, *arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """The value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float32), emit


def _emitting(operation: Any) -> Any:
    return lambda context, builder, signature, arguments: operation(builder, *arguments)


def _lane_by_lane(operation: Any, result: Any = _lanes) -> Any:
    return intrinsic(lambda _, left, right: (result(_lanes, _lanes), _emitting(operation)))


def _of_bits(operation: Any) -> Any:
    return intrinsic(lambda _, bits: (types.int64(types.int64), _emitting(operation)))


# "contract" lets a product and a sum become one fused instruction.
add = _lane_by_lane(lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
multiply = _lane_by_lane(lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
minimum = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
# A bit for each lane, set unless a < b. It is set for a NaN.
not_below = _lane_by_lane(
    lambda builder, a, b: builder.bitcast(builder.fcmp_unordered(">=", a, b), ir.IntType(LANES)), types.int64
)
lowest_bit = _of_bits(lambda builder, bits: builder.cttz(bits, ir.IntType(1)(1)))
count_bits = _of_bits(lambda builder, bits: builder.ctpop(bits))


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Starts to bring an element into the cache. A position past the end does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, *arguments), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, types.intp), emit


@intrinsic
def exchange(_: Any, array: Any, position: Any, value: Any) -> Any:
    """Atomically sets an int32, and returns what it was."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, *arguments[:2])
        return builder.atomic_rmw("xchg", address, arguments[2], "acq_rel")

    return types.int32(array, types.intp, types.int32), emit
