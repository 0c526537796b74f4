"""numba as this project uses it: serial, strict arithmetic, and a cache that is never stale."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, NoReturn, TypeVar

import numpy as np
from numba import config, jit, typeof
from numba.extending import is_jitted

from restless_gym.errors import InputError
from restless_gym.jit.cache import cache_on_disk
from restless_gym.jit.dispatch import Entry
from restless_gym.jit.frozen import watch

_CACHED_PACKAGES = ("restless_gym", "restless_baselines")
_MACHINE_OPERATIONS = tuple(
    f"restless_gym.jit.{name}" for name in ("intrinsics", "vectors", "scanning", "chores")
)
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_DISABLED = config.DISABLE_JIT  # type: ignore[attr-defined]

_known_types: dict[Hashable, tuple[object, ...]] = {}

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first call. Indices are unchecked, and x / 0 is inf or NaN.

    This project's own functions are cached on disk; any other is compiled once in each process.
    """
    # Left unsaid, a helper counts references only if its caller does. That speeds ours, but bars allocating.
    return _compile(function) if _is_ours(function) else _compile(function, _nrt=True)


def inlined(function: Function) -> Function:
    """Like `compiled`, for hot code that allocates nothing.

    It is merged into compiled callers, and counts no references to arrays, which would otherwise
    cost more than a short function's own work.
    """
    return _compile(function, forceinline=True, _nrt=False)


def specialised(template: Function, **callees: Callable[..., Any]) -> Function:
    """`template` as `inlined` code, with the global names in `callees` bound to compiled functions.

    Functions passed as arguments would defeat both numba's cache and its inlining.
    """
    copy: Any = FunctionType(template.__code__, template.__globals__ | callees, template.__name__)
    return inlined(copy)


def for_types_of(function: Any, *examples: Any) -> Callable[..., Any]:
    """The machine code for arguments typed just like `examples`, which it trusts without looking.

    Looking takes about a microsecond, which is the whole budget of a single env's step.
    """
    if _DISABLED:
        _refuse_to_interpret()
    if (kinds := _known_types.get(key := _all_that_types(examples))) is None:
        kinds = _known_types[key] = tuple(typeof(example) for example in examples)
    return function.compile(kinds)


def _all_that_types(value: object) -> Hashable:
    """numba takes milliseconds to type an array of large records, and this takes a microsecond."""
    if isinstance(value, tuple):
        return type(value), *map(_all_that_types, value)
    if isinstance(value, np.ndarray):
        return type(value).__name__, value.dtype, value.ndim, value.flags.num
    return typeof(value)


def source_and_options(function: Any) -> tuple[FunctionType, dict[str, object]]:
    """What `compiled_again` needs to rebuild any numba function in another process."""
    return function.py_func, function.targetoptions


def compiled_again(source: FunctionType, options: dict[str, Any]) -> Callable[..., object]:
    return jit(**options)(source)


def _compile(function: Any, **options: bool) -> Any:
    if _DISABLED:
        # Results and reports need no compiled code, so importing must still work.
        return wraps(function)(lambda *_, **__: _refuse_to_interpret())
    dispatcher = Entry(function, {}, _OPTIONS | options)
    callees = [value for value in function.__globals__.values() if is_jitted(value)]
    if _is_ours(function) and all(_is_ours(callee.py_func) and callee.stats.cache_path for callee in callees):
        # These come if the source cannot be read, or there is nowhere to write.
        with suppress(OSError, RuntimeError):
            # numba names its cache file after the function, and by itself misses edits to other files.
            function.__qualname__ += f"_{_fingerprint(function)}"
            cache_on_disk(dispatcher)
    else:
        watch(dispatcher)
    return dispatcher


def _refuse_to_interpret() -> NoReturn:
    raise InputError(
        "NUMBA_DISABLE_JIT is set, but the simulator uses machine operations that run only when compiled; "
        "unset it, and debug a compiled function of your own through its py_func"
    )


def _is_ours(function: Any) -> bool:
    """Compiling freezes every value that a function can see, and users' may change without any sign."""
    return str(function.__module__).partition(".")[0] in _CACHED_PACKAGES and not function.__closure__


def _fingerprint(function: Any) -> str:
    """A digest of the function's file, and of the numbers and compiled code that the file can see."""
    digest = cache(_file_digest)  # It looks at the disk, and most of these functions share a few files.
    parts = [digest(inspect.getfile(function)), str(function.__code__.co_firstlineno)]
    for name, value in function.__globals__.items():
        if is_jitted(value):
            parts += [name, value.py_func.__qualname__, digest(value.py_func.__code__.co_filename)]
        elif (module := getattr(value, "__module__", None)) in _MACHINE_OPERATIONS:
            parts.append(digest(inspect.getfile(sys.modules[module])))
        elif isinstance(value, int | float):
            parts += [name, repr(value)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]


def _file_digest(path: str) -> str:
    return _digest_as_of(path, Path(path).stat().st_mtime_ns)


@cache
def _digest_as_of(path: str, modified: int) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
