"""A user's process, as the library sees it: checked, and safe from clashes of names."""

import inspect
from typing import Any

import numpy as np

from restless_gym.processes.base import Draws, Process, is_users
from restless_gym.processes.conformance import check_payoffs

# What any subclass overrides by name alone. A name added here could break a class that already uses it.
_BY_NAME = frozenset(
    {
        *("means", "n_arms", "payoff_range", "observation_scale", "arm_names", "notes"),
        *("independent_episodes", "prepare", "default_horizon", "episode_limit", "episode_means"),
        *("dealt", "mixing_sum", "holder"),
    }
)
# These call other declared methods, or return `self`.
_THROUGH_THE_GUARD = frozenset({"calibrated", "drawn_keywords", "law_of"})


def guarded(process: Process) -> Process:
    """`process`, such that every name declared on `Process` has its declared meaning."""
    return _OwnProcess(process) if is_users(type(process)) else process


class _OwnProcess(Process):
    """Other declared names are those of the nearest built-in class, unless marked with `typing.override`."""

    def __init__(self, process: Process) -> None:
        self._process = process
        laws = (kind for kind in type(process).__mro__ if issubclass(kind, Process))
        self._built_in = next(kind for kind in laws if not is_users(kind))

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in ("start", "fill"):
            return object.__getattribute__(self, name)
        process = self._process
        marked = getattr(inspect.getattr_static(process, name, None), "__override__", False)
        if name in _BY_NAME or marked or name not in vars(Process):
            return getattr(process, name)
        declared = inspect.getattr_static(self._built_in, name)
        receiver = self if name in _THROUGH_THE_GUARD else process
        return declared.__get__(receiver) if hasattr(declared, "__get__") else declared

    def __repr__(self) -> str:
        return repr(self._process)

    def start(self, draws: Draws) -> np.ndarray:
        draws.spare = None  # A user's state may be an array that the law keeps.
        return self._process.start(draws)

    def fill(self, state: np.ndarray, draws: Draws, out: np.ndarray) -> None:
        out.fill(np.nan)
        self._process.fill(state, draws, out)
        check_payoffs(self._process, out, draws.time)
