"""Short vectors as values in compiled code, for loops that the compiler does not vectorise by itself.

Operators work place by place, and a number stands for a vector that holds it everywhere. LLVM splits a
vector to fit the processor's registers. Nothing is fused or reordered, so no bit depends on the processor.
Arrays must be contiguous, and are addressed as if flat.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from restless_gym.jit.intrinsics import intrinsic

WIDTH = 16
#: A vector's length is part of its type, so it is given by a tuple of that length.
WIDE, HALF, SINGLE = (0,) * WIDTH, (0,) * (WIDTH // 2), (0,)
_WORD, _BIT = ir.IntType(32), ir.IntType(1)


def _register_bytes() -> int:
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    try:
        features = binding.get_host_cpu_features().flatten() if features is None else features
    except RuntimeError:  # LLVM cannot ask every processor.
        features = ""
    return 64 if "+avx512f" in features else 32 if "+avx2" in features else 16


#: For choosing lengths, which changes only the speed.
REGISTER_BYTES = _register_bytes()


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def _operation(result: Any, kinds: tuple[Any, ...], build: Callable[..., Any]) -> tuple[Any, Any]:
    """What an intrinsic returns, where `build(context, builder, *arguments)` gives its value."""
    return result(*kinds), lambda context, builder, _, arguments: build(context, builder, *arguments)


def _shuffled(builder: Any, first: Any, places: Any, second: Any = None) -> Any:
    return builder.shuffle_vector(first, second or first, ir.VectorType(_WORD, len(places))(list(places)))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _WORD(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_WORD, count)(None))


def _converted(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    """A number or a vector as a `wanted` vector, or a number as a `wanted` number."""
    if not isinstance(wanted, Vector):
        return context.cast(builder, value, kind, wanted)
    if not isinstance(kind, Vector):
        return _repeated(builder, context.cast(builder, value, kind, wanted.dtype), wanted.count)
    before, after = (getattr(each.dtype, "bitwidth", 1) for each in (kind, wanted))
    signed = getattr(kind.dtype, "signed", False)
    if isinstance(kind.dtype, types.Float) != isinstance(wanted.dtype, types.Float):
        from_integers = builder.sitofp if signed else builder.uitofp
        change = builder.fptosi if isinstance(kind.dtype, types.Float) else from_integers
    elif isinstance(kind.dtype, types.Float):
        change = builder.fpext if after > before else builder.fptrunc
    else:
        change = (builder.sext if signed else builder.zext) if after > before else builder.trunc
    return change(value, context.get_value_type(wanted))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _suffix(kind: Any) -> str:
    is_vector = isinstance(kind, ir.VectorType)
    return f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name


def _define(function: Any, on_integers: str, on_floats: str = "") -> None:
    """An operator, by the name of its instruction or the sign of its comparison."""
    compares = not on_integers[0].isalpha()

    def operands(first: Any, second: Any) -> Any:
        return first if isinstance(first, Vector) else second if isinstance(second, Vector) else None

    def typer(first: Any, second: Any) -> Any:
        kind = operands(first, second)
        return Vector(types.boolean, kind.count) if kind and compares else kind

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = operands(*signature.args)
        pair = [_converted(context, builder, *x, kind) for x in zip(arguments, signature.args, strict=True)]
        floats = isinstance(kind.dtype, types.Float)
        if function is operator.rshift and kind.dtype.signed:
            return builder.ashr(*pair)
        if not compares:
            return getattr(builder, on_floats if floats else on_integers)(*pair)
        if floats:
            return builder.fcmp_ordered(on_integers, *pair)
        return (builder.icmp_signed if kind.dtype.signed else builder.icmp_unsigned)(on_integers, *pair)

    type_callable(function)(lambda context: typer)
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(generate)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), _name, f"f{_name}")
_define(operator.truediv, "for floats only", "fdiv")
for _name, _instruction in {"and_": "and_", "or_": "or_", "xor": "xor", "rshift": "lshr"}.items():
    _define(getattr(operator, _name), _instruction)
_define(operator.lshift, "shl")
for _name, _sign in {"lt": "<", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define(getattr(operator, _name), _sign)


@intrinsic
def spread(context: Any, number: Any, length: Any) -> Any:
    """A vector that holds `number` everywhere."""
    kind = Vector(number, len(length))
    return _operation(kind, (number, length), lambda _, builder, x, __: _repeated(builder, x, kind.count))


@intrinsic
def ramp(context: Any, length: Any) -> Any:
    """Each place's own number, as int32."""
    kind = Vector(types.int32, len(length))
    places = list(range(kind.count))
    return _operation(kind, (length,), lambda context, *_: context.get_value_type(kind)(places))


@intrinsic
def converted(context: Any, value: Any, dtype: Any) -> Any:
    """A vector or a number in another type."""
    kind = Vector(dtype.instance_type, value.count) if isinstance(value, Vector) else dtype.instance_type

    def build(context: Any, builder: Any, before: Any, _: Any) -> Any:
        return _converted(context, builder, before, value, kind)

    return _operation(kind, (value, dtype), build)


@intrinsic
def same_bits(context: Any, value: Any, dtype: Any) -> Any:
    """A vector or a number read as another type. A vector may get more places, or fewer."""
    kind = dtype.instance_type
    if isinstance(value, Vector):
        kind = Vector(kind, value.count * value.dtype.bitwidth // kind.bitwidth)

    def build(context: Any, builder: Any, bits: Any, _: Any) -> Any:
        return builder.bitcast(bits, context.get_value_type(kind))

    return _operation(kind, (value, dtype), build)


@intrinsic
def where(context: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As in NumPy. `other` is a vector, and gives the result its type."""

    def build(context: Any, builder: Any, condition: Any, first: Any, second: Any) -> Any:
        return builder.select(condition, _converted(context, builder, first, chosen, other), second)

    return _operation(other, (mask, chosen, other), build)


@intrinsic
def interleaved(context: Any, even: Any, odd: Any) -> Any:
    places = [place + offset for place in range(even.count) for offset in (0, even.count)]
    kind = Vector(even.dtype, len(places))
    return _operation(kind, (even, even), lambda _, builder, a, b: _shuffled(builder, a, places, b))


@intrinsic
def joined(context: Any, first: Any, second: Any) -> Any:
    kind = Vector(first.dtype, 2 * first.count)
    return _operation(
        kind, (first, first), lambda _, builder, a, b: _shuffled(builder, a, range(kind.count), b)
    )


def _split(vector: Any, *parts: range) -> tuple[Any, Any]:
    kind = types.UniTuple(Vector(vector.dtype, vector.count // 2), 2)

    def build(context: Any, builder: Any, value: Any) -> Any:
        return context.make_tuple(builder, kind, [_shuffled(builder, value, places) for places in parts])

    return _operation(kind, (vector,), build)


@intrinsic
def parted(context: Any, vector: Any) -> Any:
    """The two vectors that `interleaved` would make this one of."""
    return _split(vector, range(0, vector.count, 2), range(1, vector.count, 2))


@intrinsic
def halved(context: Any, vector: Any) -> Any:
    """The two vectors that `joined` would make this one of."""
    return _split(vector, range(vector.count // 2), range(vector.count // 2, vector.count))


def _place_by_place(name: str, *kinds: Any) -> tuple[Any, Any]:
    kind = next((each for each in kinds if isinstance(each, Vector)), types.float64)

    def build(context: Any, builder: Any, *values: Any) -> Any:
        operands = [_converted(context, builder, *one, kind) for one in zip(values, kinds, strict=True)]
        return _call(builder, f"llvm.{name}.{_suffix(operands[0].type)}", operands[0].type, *operands)

    return _operation(kind, kinds, build)


@intrinsic
def square_root(context: Any, floats: Any) -> Any:
    return _place_by_place("sqrt", floats)


@intrinsic
def multiply_add(context: Any, factor: Any, other: Any, addend: Any) -> Any:
    """factor * other + addend, of vectors or numbers, rounded once on every processor."""
    return _place_by_place("fma", factor, other, addend)


def _located(context: Any, builder: Any, kind: Any, array: Any, at: Any, vector: Any) -> tuple[Any, Any]:
    """A pointer to the vector that starts at `at`, and how many numbers the array has from there."""
    if kind.layout != "C":
        raise TypeError(f"vectors need a contiguous array, and this is {kind}")
    parts = context.make_array(kind)(context, builder, array)
    return builder.bitcast(builder.gep(parts.data, [at]), vector.as_pointer()), builder.sub(parts.nitems, at)


@intrinsic
def peek(context: Any, array: Any, at: Any, length: Any) -> Any:
    """The vector that starts at `at`, which must lie wholly within the array."""
    kind = Vector(array.dtype, len(length))

    def build(context: Any, builder: Any, source: Any, start: Any, _: Any) -> Any:
        pointer, _ = _located(context, builder, array, source, start, context.get_value_type(kind))
        return builder.load(pointer, align=1)

    return _operation(kind, (array, types.intp, length), build)


@intrinsic
def poke(context: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write a vector, in the array's type, where it lies wholly within the array."""
    kind = Vector(array.dtype, vector.count)

    def build(context: Any, builder: Any, target: Any, start: Any, value: Any) -> Any:
        value = _converted(context, builder, value, vector, kind)
        builder.store(value, _located(context, builder, array, target, start, value.type)[0], align=1)

    return _operation(types.void, (array, types.intp, vector), build)


def _is_whole(builder: Any, mask: Any) -> Any:
    """Whether to do without a mask. Only the widest registers have masks that cost nothing."""
    bits = builder.bitcast(mask, ir.IntType(mask.type.count))
    return _BIT(0) if REGISTER_BYTES == 64 else builder.icmp_signed("==", bits, bits.type(-1))


@intrinsic
def peek_where(context: Any, array: Any, at: Any, mask: Any) -> Any:
    """`peek`, which outside the mask reads nothing and gives 0."""
    kind = Vector(array.dtype, mask.count)

    def build(context: Any, builder: Any, source: Any, start: Any, inside: Any) -> Any:
        vector = context.get_value_type(kind)
        pointer, _ = _located(context, builder, array, source, start, vector)
        result, name = cgutils.alloca_once(builder, vector), f"llvm.masked.load.{_suffix(vector)}.p0"
        with builder.if_else(_is_whole(builder, inside)) as (whole, part):
            with whole:
                builder.store(builder.load(pointer, align=1), result)
            with part:
                builder.store(_call(builder, name, vector, pointer, _WORD(1), inside, vector(None)), result)
        return builder.load(result)

    return _operation(kind, (array, types.intp, mask), build)


@intrinsic
def poke_where(context: Any, array: Any, at: Any, mask: Any, vector: Any) -> Any:
    """`poke`, which outside the mask writes nothing."""
    kind = Vector(array.dtype, vector.count)

    def build(context: Any, builder: Any, target: Any, start: Any, inside: Any, value: Any) -> Any:
        value = _converted(context, builder, value, vector, kind)
        pointer, _ = _located(context, builder, array, target, start, value.type)
        with builder.if_else(_is_whole(builder, inside)) as (whole, part):
            with whole:
                builder.store(value, pointer, align=1)
            with part:
                name = f"llvm.masked.store.{_suffix(value.type)}.p0"
                _call(builder, name, ir.VoidType(), value, pointer, _WORD(1), inside)

    return _operation(types.void, (array, types.intp, mask, vector), build)


@intrinsic
def stretch(context: Any, array: Any, at: Any, size: Any) -> Any:
    """`array.ravel()[at : at + size]`, unchecked. Unlike a row, it lets the compiler see a constant size."""
    kind = array.copy(ndim=1)

    def build(context: Any, builder: Any, source: Any, start: Any, count: Any) -> Any:
        view, step = context.make_array(kind)(context, builder), count.type(array.dtype.bitwidth // 8)
        first, _ = _located(context, builder, array, source, start, context.get_data_type(array.dtype))
        context.populate_array(view, data=first, shape=[count], strides=[step], itemsize=step, meminfo=None)
        return view._getvalue()

    return _operation(kind, (array, types.intp, types.intp), build)
