"""The paper's Algorithm 2."""

import warnings
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from restless_gym import (
    CompiledAgent,
    InputError,
    NotApplicableError,
    Pair,
    Problem,
    Search,
    inlined,
    one_of,
    processes,
    real_number,
    whole_number,
)
from restless_gym.theory import LONGEST_SEARCHED, best_cycle_length, cycle_length

# The slots of `sweep`.
POSITION, LEADER, LEAD = range(3)


class _Cycle(NamedTuple):
    sweep: np.ndarray
    n_arms: int
    length: int


@inlined
def _choose(state: _Cycle, t: int, noise: np.ndarray) -> int:
    return int(state.sweep[POSITION if state.sweep[POSITION] < state.n_arms else LEADER])


@inlined
def _update(state: _Cycle, t: int, arm: int, payoff: float) -> None:
    sweep = state.sweep
    position = sweep[POSITION]
    if position == 0 or (position < state.n_arms and payoff > sweep[LEAD]):
        sweep[LEADER], sweep[LEAD] = arm, payoff
    sweep[POSITION] = position + 1 if position + 1 < state.length else 0


@lru_cache(maxsize=16)
def _length_and_notes(k: int, c: float, alpha: float, delta: float) -> tuple[int, tuple[str, ...]]:
    """The published length. A warning about it belongs with the results, so it becomes a note."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return cycle_length(k, c, alpha, delta), tuple(str(warning.message) for warning in caught)


class SweepCommit(CompiledAgent):
    """The paper's Algorithm 2: try every arm, then stay on the best for the rest of a cycle.

    Each cycle of m steps plays arms 0 to k - 1, then m - k times the one that paid most, with ties
    to the lowest. By default m is the paper's, `theory.cycle_length(k, c, alpha, delta)`. With
    m="best" the agent knows the model, and takes the m that minimises the exact regret rate, averaged
    over orders of the arms; it searches up to the horizon or a million steps, whichever is less.
    `commit` sets m - k instead, which suits any number of arms, and is what tuning searches.
    See Grünewälder and Khaleghi, "Approximations of the Restless Bandit Problem".
    """

    pair = Pair(_choose, _update)
    in_paper = "Algorithm 2"
    knows = "bounds"
    search_space = {"commit": Search(4, 256, integer=True, floor=1)}
    _last_search: tuple[object, int] = (None, 0)

    def __init__(
        self,
        m: int | str | None = None,
        c: float | None = None,
        alpha: float | None = None,
        delta: float | None = None,
        commit: int | None = None,
    ) -> None:
        if m is not None and commit is not None:
            raise InputError(
                f"m={m} already fixes the cycle's length; leave out either it, or commit and tuned"
            )
        self.commit = None if commit is None else whole_number("commit", commit, 1, 2**53)
        self.m = m
        if isinstance(m, str):
            one_of("cycle length", m, ["best"])
            self.knows = "model"
        elif m is not None:
            self.m = whole_number("m", m, 2, 2**53)
        self.c = None if c is None else real_number("c", c, above=0)
        self.alpha = None if alpha is None else real_number("alpha", alpha, above=0, at_most=1)
        self.delta = None if delta is None else real_number("delta", delta, at_least=0)

    def start(self, problem: Problem) -> _Cycle:
        return _Cycle(np.zeros(3), problem.n_arms, self.cycle_length(problem))

    def paper_result(self, problem: Problem) -> tuple[str, int]:
        """The result that reports draw beside its regret, and the cycle length to evaluate it at."""
        return "Proposition 5", self.cycle_length(problem)

    def cycle_length(self, problem: Problem) -> int:
        """The m that it plays on this problem."""
        if self.commit is not None:
            return problem.n_arms + self.commit
        if self.m is None:
            return self._published_length(problem)
        if isinstance(self.m, str):
            return self._best_length(problem)
        if self.m <= problem.n_arms:
            raise NotApplicableError(
                f"m is {self.m}, which leaves no step after a sweep of {problem.n_arms} arms; "
                f"give at least {problem.n_arms + 1}"
            )
        return self.m

    def _published_length(self, problem: Problem) -> int:
        own = {"c": self.c, "alpha": self.alpha, "delta": self.delta}
        inputs = {name: getattr(problem, name) if value is None else value for name, value in own.items()}
        if missing := [name for name, value in inputs.items() if value is None]:
            why = problem.provenance.get(missing[0], "this problem gives none")
            raise NotApplicableError(
                f"sweep-commit needs {' and '.join(missing)} to choose its cycle, but {why}; "
                f"to run it anyway set the cycle's length, as in sweep-commit,m={10 * problem.n_arms}"
            )
        length, self.notes = _length_and_notes(problem.n_arms, **inputs)
        return length

    def _best_length(self, problem: Problem) -> int:
        arms = problem.process
        if not isinstance(arms, processes.GaussianArms):
            raise NotApplicableError(
                "m=best minimises an exact regret that is known only for Gaussian arms of known law; "
                f"to run it anyway set the cycle's length, as in sweep-commit,m={10 * problem.n_arms}"
            )
        longest = max(min(problem.horizon, LONGEST_SEARCHED), problem.n_arms + 1)
        # The same for every permutation of the arms, so most episodes repeat the last search.
        law = (dict(Counter(zip(arms.means.tolist(), arms.kernels, strict=True))), arms.noise_share, longest)
        if law != self._last_search[0]:
            self._last_search = law, best_cycle_length(arms.means, arms.semivariance, longest, shuffled=True)
        return self._last_search[1]
