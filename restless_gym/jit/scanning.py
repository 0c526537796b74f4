"""What passes over arrays of any length need, beyond vectors.py: ragged ends, masks, folds and tables."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from restless_gym.jit.intrinsics import intrinsic
from restless_gym.jit.vectors import (
    _WORD,
    REGISTER_BYTES,
    WIDTH,
    Vector,
    _call,
    _converted,
    _located,
    _operation,
    _repeated,
    _shuffled,
    _suffix,
)


def _first(builder: Any, left: Any, count: int) -> Any:
    places = ir.VectorType(_WORD, count)(list(range(count)))
    return builder.icmp_signed("<", places, _repeated(builder, builder.trunc(left, _WORD), count))


@intrinsic
def load(context: Any, array: Any, at: Any, filler: Any) -> Any:
    """`peek`, with `filler` in any places past the array's end. Unless that is a vector, it is wide."""
    kind = Vector(array.dtype, filler.count if isinstance(filler, Vector) else WIDTH)

    def build(context: Any, builder: Any, source: Any, start: Any, rest: Any) -> Any:
        vector = context.get_value_type(kind)
        pointer, left = _located(context, builder, array, source, start, vector)
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(builder.icmp_signed(">=", left, left.type(kind.count)), likely=True) as (
            whole,
            part,
        ):
            with whole:
                builder.store(builder.load(pointer, align=1), result)
            with part:
                rest, name = _converted(context, builder, rest, filler, kind), _suffix(vector)
                arguments = pointer, _WORD(1), _first(builder, left, kind.count), rest
                builder.store(_call(builder, f"llvm.masked.load.{name}.p0", vector, *arguments), result)
        return builder.load(result)

    return _operation(kind, (array, types.intp, filler), build)


@intrinsic
def store(context: Any, array: Any, at: Any, vector: Any) -> Any:
    """`poke`, leaving out any places past the array's end."""
    kind = Vector(array.dtype, vector.count)

    def build(context: Any, builder: Any, target: Any, start: Any, value: Any) -> Any:
        value = _converted(context, builder, value, vector, kind)
        pointer, left = _located(context, builder, array, target, start, value.type)
        fits = builder.icmp_signed(">=", left, left.type(kind.count))
        with builder.if_else(fits, likely=True) as (whole, part):
            with whole:
                builder.store(value, pointer, align=1)
            with part:
                arguments = value, pointer, _WORD(1), _first(builder, left, kind.count)
                _call(builder, f"llvm.masked.store.{_suffix(value.type)}.p0", ir.VoidType(), *arguments)

    return _operation(types.void, (array, types.intp, vector), build)


@intrinsic
def bits_of(context: Any, mask: Any) -> Any:
    """The integer whose bit i is place i of the mask."""

    def build(context: Any, builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.count)), ir.IntType(64))

    return _operation(types.int64, (mask,), build)


#: [low or high byte of a mask, its value, :]: the places whose bits are set, and then zeros.
_SET_PLACES = b"".join(
    bytes(first + bit for bit in range(8) if byte >> bit & 1).ljust(WIDTH, b"\0")
    for first in (0, 8)
    for byte in range(256)
)


@intrinsic
def places_in(context: Any, mask: Any) -> Any:
    """An int32 vector that starts with the places at which a wide mask is true."""

    def build(context: Any, builder: Any, value: Any) -> Any:
        words, row = ir.VectorType(_WORD, WIDTH), ir.VectorType(ir.IntType(8), WIDTH)
        if REGISTER_BYTES == 64:
            name = "llvm.x86.avx512.mask.compress.v16i32"
            return _call(builder, name, words, words(list(range(WIDTH))), words(None), value)
        table = context.insert_const_bytes(builder.module, _SET_PLACES, "set_places")
        bits = builder.zext(builder.bitcast(value, ir.IntType(WIDTH)), _WORD)
        low, high = builder.and_(bits, _WORD(255)), builder.add(builder.lshr(bits, _WORD(8)), _WORD(256))
        first, second = (builder.mul(byte, _WORD(WIDTH)) for byte in (low, high))
        # Read early, the second row starts with as many zeros as the first has places.
        second = builder.sub(second, _call(builder, "llvm.ctpop.i32", _WORD, low))
        pointers = (builder.bitcast(builder.gep(table, [at]), row.as_pointer()) for at in (first, second))
        return builder.zext(builder.or_(*(builder.load(pointer, align=1) for pointer in pointers)), words)

    return _operation(Vector(types.int32, WIDTH), (mask,), build)


@intrinsic
def ones_in(context: Any, integers: Any) -> Any:
    """How many bits are set in an integer, or in each of a vector's."""

    def build(context: Any, builder: Any, value: Any) -> Any:
        return _call(builder, f"llvm.ctpop.{_suffix(value.type)}", value.type, value)

    return _operation(integers, (integers,), build)


@intrinsic
def fenced(context: Any, floats: Any) -> Any:
    """The same vector, past which the compiler does not look."""

    def build(context: Any, builder: Any, value: Any) -> Any:
        return _call(builder, f"llvm.arithmetic.fence.{_suffix(value.type)}", value.type, value)

    return _operation(floats, (floats,), build)


def _folded(vector: Any, join: Callable[[Any, Any, Any], Any]) -> tuple[Any, Any]:
    def build(context: Any, builder: Any, value: Any) -> Any:
        while half := value.type.count // 2:
            value = join(builder, *(_shuffled(builder, value, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(value, _WORD(0))

    return _operation(vector.dtype, (vector,), build)


@intrinsic
def sum_of(context: Any, floats: Any) -> Any:
    return _folded(floats, lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def greatest_of(context: Any, floats: Any) -> Any:
    return _folded(floats, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


def _permuted(builder: Any, words: Any, places: Any) -> Any:
    """LLVM has no portable shuffle by places that vary, so this names the instruction where there is one."""
    if REGISTER_BYTES == 64:
        return _call(builder, "llvm.x86.avx512.permvar.si.512", words.type, words, places)
    if REGISTER_BYTES == 32:
        halves = range(8), range(8, 16)
        tables, parts = ([_shuffled(builder, whole, half) for half in halves] for whole in (words, places))
        found = [[_call(builder, "llvm.x86.avx2.permd", at.type, one, at) for at in parts] for one in tables]
        low, high = (_shuffled(builder, first, range(WIDTH), second) for first, second in found)
        return builder.select(builder.icmp_signed(">", places, places.type([7] * WIDTH)), high, low)
    result = words
    for place in map(_WORD, range(WIDTH)):
        word = builder.extract_element(words, builder.extract_element(places, place))
        result = builder.insert_element(result, word, place)
    return result


@intrinsic
def look_up(context: Any, table: Any, places: Any) -> Any:
    """`table[places]` for two wide vectors: of numbers of 32 or 64 bits, and of int32."""
    parts = table.dtype.bitwidth // 32

    def build(context: Any, builder: Any, values: Any, at: Any) -> Any:
        words = builder.bitcast(values, ir.VectorType(_WORD, parts * WIDTH))
        columns = [_shuffled(builder, words, range(part, parts * WIDTH, parts)) for part in range(parts)]
        found = [_permuted(builder, column, at) for column in columns]
        woven = [part * WIDTH + place for place in range(WIDTH) for part in range(parts)]
        return builder.bitcast(_shuffled(builder, found[0], woven, found[-1]), values.type)

    return _operation(table, (table, places), build)


@intrinsic
def gather(context: Any, array: Any, places: Any) -> Any:
    """`array.flat[places]`, for a vector of places that lie within the array."""
    kind = Vector(array.dtype, places.count)

    def build(context: Any, builder: Any, source: Any, at: Any) -> Any:
        vector, data = context.get_value_type(kind), context.make_array(array)(context, builder, source).data
        pointers, everywhere = builder.gep(data, [_WORD(0)]), ir.VectorType(ir.IntType(1), kind.count)(1)
        # llvmlite does not know that a vector of places gives a vector of pointers.
        pointers.indices, pointers.type = [at], ir.VectorType(data.type, kind.count)
        name = f"llvm.masked.gather.{_suffix(vector)}.v{kind.count}p0"
        return _call(builder, name, vector, pointers, _WORD(1), everywhere, vector(ir.Undefined))

    return _operation(kind, (array, places), build)


def _array_at(context: Any, builder: Any, kind: Any, pointer: Any, count: Any) -> Any:
    view = context.make_array(kind)(context, builder)
    size, data = (
        context.get_constant(types.intp, kind.dtype.bitwidth // 8),
        builder.bitcast(pointer, view.data.type),
    )
    context.populate_array(view, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None)
    return view._getvalue()


@intrinsic
def on_stack(context: Any, dtype: Any, length: Any) -> Any:
    """Room for four vectors of that length, as an array that lasts until the caller returns."""
    kind, count = types.Array(dtype.instance_type, 1, "C"), 4 * len(length)

    def build(context: Any, builder: Any, *_: Any) -> Any:
        pointer = cgutils.alloca_once(builder, context.get_value_type(kind.dtype), count)
        pointer.align = 64
        return _array_at(context, builder, kind, pointer, context.get_constant(types.intp, count))

    return _operation(kind, (dtype, length), build)


def _viewed(array: Any, dtype: Any) -> tuple[Any, Any] | None:
    kind = types.Array(dtype, 1, "C")

    def build(context: Any, builder: Any, value: Any) -> Any:
        parts = context.make_array(array)(context, builder, value)
        return _array_at(context, builder, kind, parts.data, parts.nitems)

    return _operation(kind, (array,), build) if array.layout == "C" else None


@intrinsic
def as_bits(context: Any, floats: Any) -> Any:
    """A float64 array's memory, read as uint64. `view` would count references."""
    return _viewed(floats, types.uint64) if floats.dtype == types.float64 else None


@intrinsic
def flat(context: Any, array: Any) -> Any:
    """A contiguous array on one axis. `ravel` would count references."""
    return _viewed(array, array.dtype)


@intrinsic
def read_only(context: Any, array: Any) -> Any:
    """The same array, typed so that code which writes to it does not compile."""

    def build(context: Any, builder: Any, value: Any) -> Any:
        if context.enable_nrt:
            context.nrt.incref(builder, array, value)
        return value

    return _operation(array.copy(readonly=True), (array,), build)
