"""Loading a user's classes, and telling their code from installed libraries'."""

import importlib
import inspect
import os
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from restless_gym.errors import InputError, unknown_name

OWN_PACKAGES = ("restless_gym", "restless_baselines")
# Modules that were found not to be the user's. There are thousands, and asking again would take milliseconds.
_LIBRARIES: dict[str, object] = {}
# All modules as last seen, and the user's among them.
_LATEST: list[dict[str, ModuleType]] = [{}, {}]


class AgentFile:
    """An agent's file and the modules beside it. They are loaded afresh, and no other agent sees them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.modules: dict[str, ModuleType] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return AgentFile, (self.path,)

    @contextmanager
    def imports(self) -> Iterator[None]:
        """Within this, `import utils` means the utils.py beside the file."""
        folder = self.path.parent
        names = {path.stem for path in folder.glob("*") if path.suffix in ("", ".py")} - {"__main__"}
        beside = tuple(str(folder / name) + end for name in names for end in (".py", os.sep))
        loaded = users_modules()
        # Those that the user imported from this very folder may hold values that they have set since.
        theirs = {name for name, module in loaded.items() if str(module.__file__).startswith(beside)}
        rivals = {
            name: sys.modules.pop(name) for name in loaded.keys() - theirs if name.split(".")[0] in names
        }
        sys.modules.update(self.modules)
        sys.path.insert(0, str(folder))
        # Cached bytecode would hide an edit that keeps the file's size, within the same second.
        kept, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            yield
        finally:
            sys.dont_write_bytecode = kept
            sys.path.remove(str(folder))
            for name, module in users_modules().items():
                if name not in theirs and str(module.__file__).startswith(beside):
                    self.modules[name] = sys.modules.pop(name)
            sys.modules.update(rivals)

    def run(self) -> ModuleType:
        with self.imports():
            module = sys.modules["agent_file"] = ModuleType("agent_file")
            module.__file__ = str(self.path)
            exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), vars(module))
        return module


def load_object(place: str, name: str, folder: Path) -> tuple[Any, AgentFile | None]:
    """`name` from the file or module `place`, which is looked for in `folder` too."""
    file = None
    if place not in sys.modules and os.path.isfile(folder / f"{place}.py"):
        place += ".py"  # Importing it would hide later edits.
    if place.endswith(".py"):
        file = AgentFile(Path(os.path.abspath(folder / os.path.expanduser(place))))
        if not os.path.isfile(file.path):
            raise InputError(f"there is no file {file.path}; give the path of the agent's file, then :Class")
    if (home := str(file.path.parent if file else folder.resolve())) not in sys.path:
        sys.path.append(home)
    importlib.invalidate_caches()
    try:
        found: Any = file.run() if file else importlib.import_module(place)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {place}: {_located(error)}; fix that, or name another") from error
    for part in name.split("."):
        if not hasattr(found, part):
            classes = [key for key, value in vars(found).items() if hasattr(value, "act")]
            raise InputError(f"{place}: {unknown_name('class', part, classes)}")
        found = getattr(found, part)
    if file and inspect.isclass(found) and found.__module__ in file.modules:
        found._agent_file = file  # type: ignore[attr-defined]
    return found, file


def file_of(kind: type) -> AgentFile | None:
    """The file that `load_object` took this class from."""
    return vars(kind).get("_agent_file")


def users_classes(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if not is_ours(base) and base.__module__ not in ("abc", "builtins")]


def methods_of(kind: type) -> list[FunctionType]:
    members = (
        getattr(member, "__func__", member) for base in users_classes(kind) for member in vars(base).values()
    )
    return [member for member in members if isinstance(member, FunctionType)]


def names_in(code: CodeType) -> set[str]:
    """The globals, attributes and imports that it names, in comprehensions too."""
    inner = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def globals_read(kind: type) -> dict[str, object]:
    """The module-level values that a class's methods name."""
    named = ((method.__globals__, names_in(method.__code__)) for method in methods_of(kind))
    return {name: module[name] for module, names in named for name in sorted(names & module.keys())}


def modules_named(kind: type) -> dict[str, ModuleType]:
    """The user's loaded modules that a class's methods name, as one does that imports when it runs."""
    names = set().union(*(names_in(method.__code__) for method in methods_of(kind)))
    return {name: module for name, module in users_modules().items() if name in names}


def _located(error: BaseException) -> str:
    theirs = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    return one_line(error) + (
        f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    )


def one_line(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")


def is_ours(kind: object) -> bool:
    return str(kind.__module__).partition(".")[0] in OWN_PACKAGES


def users_modules() -> dict[str, ModuleType]:
    """The loaded modules that are the user's own work, which may change and which workers may lack."""
    loaded = sys.modules.copy()
    if loaded != _LATEST[0]:
        _LATEST[:] = loaded, _users_among(loaded)
    return _LATEST[1].copy()


def _users_among(loaded: dict[str, ModuleType]) -> dict[str, ModuleType]:
    found = {}
    for name, module in [entry for entry in loaded.items() if _LIBRARIES.get(entry[0]) is not entry[1]]:
        # Asking a lazy module for an attribute in the usual way would load it.
        own = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
        if _is_users(str(own.get("__file__"))):
            found[name] = module
        else:
            _LIBRARIES[name] = module
    return found


@cache
def own_folders() -> tuple[str, ...]:
    specs = [find_spec(package) for package in OWN_PACKAGES]
    return tuple(os.path.dirname(spec.origin) + os.sep for spec in specs if spec and spec.origin)


def _is_users(file: str) -> bool:
    return file.endswith(".py") and not file.startswith(_library_folders()) and os.path.isabs(file)


@cache
def _library_folders() -> tuple[str, ...]:
    installed = [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *installed, *own_folders()
