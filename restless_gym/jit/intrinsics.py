"""Machine operations that compiled code needs, and numba has no name for."""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as _intrinsic

# numba's hints for intrinsics do not know that callers leave out the first argument.
intrinsic: Any = _intrinsic


@intrinsic
def prefetch(context: Any, address: Any) -> Any:
    """Start loading the memory at `address` into the cache. It changes nothing else, and never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])
        return context.get_dummy_value()

    return types.void(address), generate


@intrinsic
def add_products(context: Any, start: Any, inputs: Any, weights: Any, out: Any) -> Any:
    """out = start + inputs @ weights[: len(inputs)], for contiguous float32 arrays with rows of 64.

    The sums stay in registers, and are taken in a fixed order, so that no bit depends on the processor.
    Fields of a record may have shorter rows, since their shapes are known. They are summed in several
    parts side by side, whose number, 128 over the width, must divide that of the inputs.
    """
    width = out.shape[0] if isinstance(out, types.NestedArray) else 64
    parts = 128 // width if isinstance(out, types.NestedArray) else 1

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start, inputs, weights, out = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        row, word = ir.VectorType(ir.FloatType(), width), ir.IntType(32)
        start_at, weights_at, out_at = (
            builder.bitcast(a.data, row.as_pointer()) for a in (start, weights, out)
        )
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(row, [row] * 3), f"llvm.fma.v{width}f32"
        )
        starts = [builder.load(start_at, align=4), *[row(None)] * (parts - 1)]
        totals = [cgutils.alloca_once_value(builder, first) for first in starts]
        index = inputs.nitems.type
        with cgutils.for_range_slice(builder, index(0), inputs.nitems, index(parts)) as (first, _):
            for part, total in enumerate(totals):
                place = builder.add(first, index(part))
                one = builder.insert_element(
                    row(ir.Undefined), builder.load(builder.gep(inputs.data, [place])), word(0)
                )
                spread = builder.shuffle_vector(one, one, ir.VectorType(word, width)(None))
                factors = builder.load(builder.gep(weights_at, [place]), align=4)
                builder.store(builder.call(fused, [spread, factors, builder.load(total)]), total)
        builder.store(reduce(builder.fadd, map(builder.load, totals)), out_at, align=4)
        return context.get_dummy_value()

    return types.void(start, inputs, weights, out), generate


@intrinsic
def lowest_bit(context: Any, word: Any) -> Any:
    """The position of the lowest bit that is set in a uint64, which must not be 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(1))

    return types.uint64(types.uint64), generate
