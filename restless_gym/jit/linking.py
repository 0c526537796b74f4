"""Machine code is made only for the functions that Python calls.

By itself numba optimises each helper and makes its machine code, and then does both again in every caller.
That is half the time of compiling. Here a helper stays as LLVM's intermediate code until a caller links it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import binding as llvm
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen

# How the names of numba's own functions, of wrappers for C and for Python, and of environments begin.
_NUMBAS, _FOR_C, _FOR_PYTHON, _ENVIRONMENT = "_ZN5numba", "cfunc.", "_ZN7cpython", "_ZN08NumbaEnv"


@contextmanager
def linking_late(codegen: JITCPUCodegen) -> Iterator[None]:
    """It also covers the helpers that numba brings, such as `min` and `np.zeros`."""
    before, codegen._library_class = codegen._library_class, _Library
    try:
        yield
    finally:
        codegen._library_class = before


class _Library(JITCodeLibrary):
    """One function and its callees. numba asks each for its Python wrapper, and a helper has none."""

    _is_helper = False

    def add_ir_module(self, module: ir.Module) -> None:
        # numba wraps even its own helpers for C, which never calls them.
        if not any(function.name.startswith(_FOR_C + _NUMBAS) for function in module.functions):
            super().add_ir_module(module)

    def add_llvm_module(self, module: llvm.ModuleRef) -> None:
        if any(function.name.startswith(_FOR_PYTHON) for function in module.functions):
            self._final_module.link_in(module)  # It is optimised with the whole, and once is enough.
        else:
            super().add_llvm_module(module)

    def get_pointer_to_function(self, name: str) -> int:
        if not self._finalized:
            names = [function.name for function in self._final_module.functions]
            self._is_helper = not any(other == name or other.startswith(_FOR_C) for other in names)
        return super().get_pointer_to_function(name)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            # Their names are unique only within a process, and this code may be cached for another.
            if function.name.startswith(_NUMBAS) and function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = llvm.Linkage.internal
        if not self._is_helper:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_helper:
            self._set_code_aside()
        super()._finalize_final_module()

    def _set_code_aside(self) -> None:
        """Keep the code for callers, and give LLVM only the variables that numba sets by address."""
        code = self._final_module
        self._finalize_dynamic_globals()
        self._finalized = True
        self._get_module_for_linking()
        variables = [str(value) for value in code.global_variables if value.name.startswith(_ENVIRONMENT)]
        self._final_module = llvm.parse_assembly("\n".join(variables))
        self._final_module.triple, self._final_module.data_layout = code.triple, code.data_layout
