"""Values over a horizon by backward induction, arm by arm."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import ArrayLike

from restless_gym.jit.compiling import compiled, inlined, specialised
from restless_gym.jit.vectors import same_bits
from restless_gym.processes.reactive.arms import Arms
from restless_gym.theory.reactive.backward import (
    AT_BEST,
    Abreast,
    Lengthwise,
    Model,
    abreast,
    lengthwise,
    lines_abreast,
    lines_lengthwise,
    solve_abreast,
)
from restless_gym.theory.reactive.chains import has_chains
from restless_gym.theory.reactive.charge import PRECISION, Line, search_over
from restless_gym.theory.reactive.problem import checked_allocation, checked_horizon
from restless_gym.waiting import waiting

MAX_TERMS = 1e11
KEPT_SLOTS, PROBES = 512, 8
LEFT, RIGHT = range(2)


@waiting("finding the bound")
def lagrangian_bound(
    transitions: ArrayLike,
    rewards: ArrayLike,
    budget: float,
    horizon: int,
    start: ArrayLike | None = None,
    n_arms: int | None = None,
) -> float:
    """A bound on the expected total of any policy that plays exactly `budget` arms in each step.

    It is taken at the one constant charge that makes it least. `lp_bound` lets the charge vary with the
    step, so it is a little tighter and far slower.
    """
    problem = checked_allocation(transitions, rewards, budget, None, start, False, n_arms)
    return induction_for(problem.arms, horizon).bounds(problem.counts[None], problem.budget).item()


def uniform_value(
    transitions: ArrayLike,
    rewards: ArrayLike,
    budget: float,
    horizon: int,
    start: ArrayLike | None = None,
    n_arms: int | None = None,
) -> float:
    """The exact expected total of playing `budget` arms chosen uniformly at random in each step."""
    problem = checked_allocation(transitions, rewards, budget, None, start, False, n_arms)
    return induction_for(problem.arms, horizon).uniform(problem.counts[None], problem.budget).item()


def checked_length(horizon: int, moves: int) -> int:
    """A horizon over which induction can follow this many possible moves of unlike arms."""
    return checked_horizon(horizon, moves, MAX_TERMS, "shorten the horizon")


def induction_for(arms: Arms, horizon: int) -> "Induction":
    """Checked arms, ready for any starts. Those are given by the number of arms in `[start, kind, state]`."""
    moves, scale = arms.transitions, float(max(arms.rewards.max(), -arms.rewards.min())) or 1.0
    rewards, steps = arms.rewards.reshape(arms.n_kinds, -1), checked_length(horizon, moves.chances.size)
    model = Model(moves.row_starts, moves.successors, moves.chances, rewards, scale, steps)
    return (
        LikeInduction(model, arms.n_arms) if arms.n_kinds == 1 else UnlikeInduction(model, has_chains(moves))
    )


class _Like(NamedTuple):
    model: Model
    room: Abreast
    kind: np.ndarray  # [0]
    #: [slot]: a charge and a share, then each state's line. What is kept changes no result.
    kept: np.ndarray


class LikeInduction:
    """The search tries much the same charges from every start, so their values are kept."""

    def __init__(self, model: Model, n_arms: int) -> None:
        self.model, self._n_arms, slot = model, n_arms, 2 + model.rewards.shape[1]
        self._like = _Like(model, abreast(model), np.zeros(1, np.int64), np.full((KEPT_SLOTS, slot), np.nan))

    def bounds(self, counts: np.ndarray, budget: float) -> np.ndarray:
        steps = float(self.model.horizon)
        _fill_bounds(
            self._like, counts, budget * steps, self._n_arms * steps, bounds := np.empty(len(counts))
        )
        return self.model.scale * bounds

    def uniform(self, counts: np.ndarray, budget: float) -> np.ndarray:
        _fill_uniform(self._like, counts, budget / self._n_arms, totals := np.empty(len(counts)))
        return self.model.scale * totals


@compiled
def _lines_if_like(work: _Like, counts: np.ndarray, charge: float, share: float) -> tuple[Line, Line]:
    """The line from the start `counts[state]`, and from one arm in each state."""
    home = int((same_bits(charge + share, uint64) * uint64(0x9E3779B97F4A7C15)) >> uint64(40))
    for probe in range(PROBES):
        slot = work.kept[(home + probe) % KEPT_SLOTS]
        if np.isnan(slot[0]) or (slot[0] == charge and slot[1] == share):
            break
    if slot[0] != charge or slot[1] != share:
        solve_abreast(work.model, work.room, work.kind, charge, share)
        slot[0], slot[1], values = charge, share, work.room.values[0]
        for state in range(len(values)):
            slot[2 + 2 * state], slot[3 + 2 * state] = values[state, 0, 0], values[state, 1, 0]
    line = guide = (0.0, 0.0)
    for state, count in enumerate(counts):
        reward, plays = slot[2 + 2 * state], slot[3 + 2 * state]
        line, guide = (
            (line[0] + count * reward, line[1] + count * plays),
            (guide[0] + reward, guide[1] + plays),
        )
    return line, guide


@inlined
def _best_if_like(work: tuple[_Like, np.ndarray], charge: float) -> tuple[Line, Line]:
    return _lines_if_like(work[0], work[1], charge, AT_BEST)


_least_if_like = search_over(_best_if_like)


@inlined
def _fill_bounds(work: _Like, counts: np.ndarray, allowed: float, size: float, bounds: np.ndarray) -> None:
    for start in range(len(counts)):
        bounds[start] = _least_if_like((work, counts[start, 0]), allowed, size, False)[0]


@inlined
def _fill_uniform(work: _Like, counts: np.ndarray, share: float, totals: np.ndarray) -> None:
    for start in range(len(counts)):
        totals[start] = _lines_if_like(work, counts[start, 0], 0.0, share)[0][0]


class _Unlike(NamedTuple):
    model: Model
    room: Abreast | Lengthwise
    counts: np.ndarray
    allowed: float
    lines: np.ndarray  # [arm, reward or plays]
    #: The nearest charges tried to the LEFT and RIGHT of the least bound, and each arm's plays there.
    edges: np.ndarray
    plays: np.ndarray
    #: The arms whose line may yet change between those, of which there are `n_open[0]`.
    open: np.ndarray
    n_open: np.ndarray


class UnlikeInduction:
    """As the search closes in, most arms' best policy is settled, and they are not solved again."""

    def __init__(self, model: Model, chains: bool) -> None:
        self.model, self._chains = model, chains
        self._room = lengthwise(model) if chains else abreast(model)

    def bounds(self, counts: np.ndarray, budget: float) -> np.ndarray:
        return np.array([self._bound(start, budget) for start in counts])

    def uniform(self, counts: np.ndarray, budget: float) -> np.ndarray:
        return np.array([self._uniform(start, budget) for start in counts])

    def _bound(self, counts: np.ndarray, budget: float) -> float:
        n_arms, steps = len(counts), float(self.model.horizon)
        bracket = np.array([-np.inf, np.inf]), np.array([[steps], [0]]).repeat(n_arms, axis=1)
        lines, arms = np.empty((n_arms, 2)), (np.arange(n_arms), np.array([n_arms]))
        work = _Unlike(self.model, self._room, counts, budget * steps, lines, *bracket, *arms)
        least = _least_lengthwise if self._chains else _least_abreast
        return self.model.scale * least(work, budget * steps, n_arms * steps, False)[0]

    def _uniform(self, counts: np.ndarray, budget: float) -> float:
        fill: Callable[..., None] = lines_lengthwise if self._chains else lines_abreast
        n_arms = len(counts)
        fill(
            self.model,
            self._room,
            counts,
            np.arange(n_arms),
            0.0,
            budget / n_arms,
            lines := np.empty((n_arms, 2)),
        )
        return self.model.scale * math.fsum(lines[:, 0].tolist())


_fill_lines: Any = None  # `specialised` binds it.


def _best_if_unlike(work: _Unlike, charge: float) -> tuple[Line, Line]:
    """An arm's value is convex in the charge, so it is straight between two charges with equal plays."""
    arms, reward, plays = work.open[: work.n_open[0]], 0.0, 0.0
    _fill_lines(work.model, work.room, work.counts, arms, charge, AT_BEST, work.lines)
    for line in work.lines:
        reward, plays = reward + line[0], plays + line[1]
    side, work.n_open[0] = RIGHT if work.allowed > plays else LEFT, 0
    work.edges[side] = charge
    for arm in arms:
        work.plays[side, arm], work.open[work.n_open[0]] = work.lines[arm, 1], arm
        bend = (work.plays[LEFT, arm] - work.plays[RIGHT, arm]) * (work.edges[RIGHT] - work.edges[LEFT])
        work.n_open[0] += bend > PRECISION / 1000 * work.model.horizon
    return (reward, plays), (reward, plays)


_least_abreast = search_over(specialised(_best_if_unlike, _fill_lines=lines_abreast))
_least_lengthwise = search_over(specialised(_best_if_unlike, _fill_lines=lines_lengthwise))
Induction = LikeInduction | UnlikeInduction
