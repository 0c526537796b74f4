"""Each compiled function has two faces: an entry that Python calls, and a helper that compiled code calls."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from types import FunctionType
from typing import Any

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.typing import Signature

from restless_gym.jit.cache import cache_on_disk
from restless_gym.jit.linking import linking_late
from restless_gym.jit.operators import remembering_operators
from restless_gym.waiting import waiting


class _Face(CPUDispatcher):
    def compile(self, sig: str | tuple[types.Type, ...] | Signature) -> Callable[..., object]:
        if isinstance(sig, tuple) and (known := self.overloads.get(sig)):
            return known.entry_point
        doing = "compiling a part that is used for the first time" if self.stats.cache_path else "compiling"
        with (
            waiting(doing),
            global_compiler_lock,
            linking_late(self.targetctx.codegen()),  # type: ignore[attr-defined]
            remembering_operators(),
            _no_garbage_collection(),
        ):
            return super().compile(sig)

    def add_overload(self, cres: Any) -> None:
        """Our own code's annotated source is never read, and keeping it would slow the process's exit."""
        super().add_overload(cres._replace(type_annotation=None) if self.stats.cache_path else cres)


class Entry(_Face):
    @cached_property
    def _helper(self) -> Any:
        source, options = self.py_func, self.targetoptions | {"no_cpython_wrapper": True}
        if not self.stats.cache_path:
            return _Face(source, {}, options)
        copy = FunctionType(source.__code__, source.__globals__, None, source.__defaults__)
        copy.__qualname__ = f"{source.__qualname__}_helper"  # This names its cache file.
        helper = _OurHelper(copy, {}, options)
        with suppress(OSError, RuntimeError):
            cache_on_disk(helper)
        return helper

    @property
    def _numba_type_(self) -> types.Dispatcher:
        """What compiled code sees under this function's name."""
        return types.Dispatcher(self._helper)

    def _reset_overloads(self) -> None:
        super()._reset_overloads()  # type: ignore[misc]
        self._helper._reset_overloads()


class _OurHelper(_Face):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """numba would compile again for each constant argument, even for the 0 that a counter starts at."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Compiling makes so many objects that searching them for cycles would take a tenth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
