"""numba's disk cache, made safe to lose: whatever cannot be read or written is compiled instead."""

from contextlib import suppress

from numba.core.base import BaseContext
from numba.core.caching import FunctionCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.core.types import Type


def cache_on_disk(dispatcher: Dispatcher) -> None:
    """As numba's `cache=True`. Raises RuntimeError where there is nowhere to write."""
    dispatcher._cache = _ForgivingCache(dispatcher.py_func)  # type: ignore[attr-defined]


class _ForgivingCache(FunctionCache):
    def load_overload(self, sig: tuple[Type, ...], target_context: BaseContext) -> CompileResult | None:
        # numba would first load all that it needs to compile, which is a quarter of a first step.
        rtsys.initialize(target_context)
        try:
            code = self._load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can give one file name to code for different types.
        return code if code is not None and code.signature.args == sig else None

    def save_overload(self, sig: tuple[Type, ...], data: CompileResult) -> None:
        with suppress(Exception):  # The disk is full, or a damaged index could not be replaced.
            # The annotated source is slow to write out, and nothing reads it.
            super().save_overload(sig, data._replace(type_annotation=None))  # type: ignore[call-arg]
