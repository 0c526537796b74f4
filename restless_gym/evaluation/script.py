"""What a job uses of the running script, so that editing the rest of it loses no stored work."""

import hashlib
import sys
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
from numba.extending import is_jitted

from restless_gym.agents.user_code import names_in, users_modules
from restless_gym.evaluation.identity import weights_of
from restless_gym.evaluation.job import Job
from restless_gym.jit.compiling import source_and_options

# Python's own notes on a class or module, which change when a line above it moves or another is loaded.
_BOOKKEEPING = frozenset(
    {
        *("__builtins__", "__dict__", "__doc__", "__firstlineno__", "__loader__", "__slotnames__"),
        *("__spec__", "__weakref__", "_abc_impl"),
    }
)


def script_file() -> str | None:
    return vars(sys.modules["__main__"]).get("__file__")


def digest_of_use(job: Job) -> str | None:
    """A digest of the agent and the env's keywords, with all the user's code and values that they reach.

    It is None if they cannot be pickled. A set of strings, say, may give another digest in each process.
    """
    contender, sink = job.entered, _Digest()
    try:
        with contender.imports():
            _Pickler(sink).dump((contender.kind, contender.agent, contender.settings, job.scenario.settings))
    except Exception:
        return None
    return sink.hash.hexdigest()


class _Digest:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self.write = self.hash.update


class _Pickler(cloudpickle.Pickler):
    """Leaves out line numbers and addresses. What it writes is never loaded."""

    def __init__(self, file: _Digest) -> None:
        super().__init__(file)
        self._users = users_modules()

    def reducer_override(self, item: Any) -> Any:
        contents = self._contents(item)
        return super().reducer_override(item) if contents is None else (list, (), contents)

    def _contents(self, item: Any) -> object:
        if isinstance(item, CodeType):
            return item.co_code, item.co_consts, item.co_names, item.co_varnames, item.co_argcount
        if isinstance(item, ModuleType) and item.__name__ in self._users:
            return _members(item)
        if isinstance(item, type) and item.__module__ in self._users:
            return item.__qualname__, item.__bases__, _members(item)
        if isinstance(item, FunctionType) and item.__module__ in self._users:
            names = sorted(names_in(item.__code__) & item.__globals__.keys())
            read = {name: item.__globals__[name] for name in names}
            return item.__code__, item.__defaults__, item.__kwdefaults__, item.__closure__, vars(item), read
        if is_jitted(item):
            return source_and_options(item)
        torch = sys.modules.get("torch")
        return weights_of(item) if torch and isinstance(item, torch.Tensor) else None


def _members(holder: object) -> dict[str, object]:
    return {name: value for name, value in vars(holder).items() if name not in _BOOKKEEPING}
