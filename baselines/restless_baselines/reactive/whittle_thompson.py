"""Posterior sampling of each arm's model."""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint64

from restless_baselines.classic.thompson import draw_gamma
from restless_baselines.reactive.indices import checked_discount
from restless_gym import (
    Problem,
    ReactingAgent,
    Reactor,
    Search,
    check_memory,
    draw_uniform,
    inlined,
    real_number,
)
from restless_gym.theory import ARMS_AT_ONCE, compiled_whittle_indices, whittle_workspace

# Added to every sampled weight, so that a sampled arm is one chain and its indices are finite.
_LEAST_WEIGHT = 1e-6


class _State(NamedTuple):
    shapes: np.ndarray  # [action, state, next, arm]: the prior plus the moves seen
    seen: np.ndarray  # [action, state, arm]: the reward, or NaN
    #: [action, state, arm]: the rewards that arms have shown, of which there are `n_shown[action, state]`.
    shown: np.ndarray
    n_shown: np.ndarray
    lowest: float
    highest: float
    discount: float
    # Some sampled arms, on the last axis
    totals: np.ndarray
    transitions: np.ndarray
    rewards: np.ndarray
    indices: np.ndarray
    workspace: np.ndarray


@inlined
def _draw_weight(shape: float, noise: np.ndarray) -> float:
    """A gamma variate of any shape."""
    if shape == 1:
        return -math.log(draw_uniform(noise))
    raised = shape + (shape < 1)
    gamma = draw_gamma(raised, 1 / math.sqrt(9 * raised - 3), noise)
    return gamma * draw_uniform(noise) ** (1 / shape) if shape < 1 else gamma


@inlined
def _guess_reward(state: _State, action: int, place: int, noise: np.ndarray) -> float:
    count, uniform = state.n_shown[action, place], draw_uniform(noise)
    if count > 0:
        return state.shown[action, place, int(uniform * count)]
    return state.lowest + (state.highest - state.lowest) * uniform


@inlined
def _score(state: _State, t: int, noise: np.ndarray, states: np.ndarray, scores: np.ndarray) -> None:
    for first in range(0, scores.size, ARMS_AT_ONCE):
        count = min(ARMS_AT_ONCE, scores.size - first)
        for action in range(2):
            for place in range(len(state.indices)):
                _sample_row(state, action, place, first, count, noise)
        compiled_whittle_indices(
            state.transitions, state.rewards, state.discount, state.workspace, state.indices
        )
        for arm in range(count):
            scores[first + arm] = state.indices[uint64(states[first + arm]), arm]


@inlined
def _sample_row(state: _State, action: int, place: int, first: int, count: int, noise: np.ndarray) -> None:
    """One row of the transitions, and its reward, for `count` arms from number `first`."""
    row, totals = state.transitions[action, place], state.totals
    totals.fill(0.0)
    for target in range(len(row)):
        shapes = state.shapes[action, place, target, first:]
        for arm in range(count):
            row[target, arm] = weight = _draw_weight(shapes[arm], noise) + _LEAST_WEIGHT
            totals[arm] += weight
    for arm in range(count):
        totals[arm], reward = 1 / totals[arm], state.seen[action, place, first + arm]
        state.rewards[action, place, arm] = (
            _guess_reward(state, action, place, noise) if math.isnan(reward) else reward
        )
    for target in range(len(row)):
        for arm in range(count):
            row[target, arm] *= totals[arm]


@inlined
def _update(
    state: _State, t: int, states: np.ndarray, actions: np.ndarray, payoffs: np.ndarray, following: np.ndarray
) -> None:
    for arm in range(states.size):
        action, place = actions[arm], uint64(states[arm])
        state.shapes[action, place, uint64(following[arm]), arm] += 1
        if math.isnan(state.seen[action, place, arm]):
            state.shown[action, place, state.n_shown[action, place]] = payoffs[arm]
            state.n_shown[action, place] += 1
        state.seen[action, place, arm] = payoffs[arm]


class WhittleThompson(ReactingAgent):
    """Samples each reacting arm's model from its posterior at every step, and plays by Whittle index.

    Each row of each arm's transitions has a Dirichlet prior, of `prior` for every next state. A reward is
    known once the arm has paid it. Until then it is drawn from what other arms paid for that action in
    that state, or failing those from the range of pay-offs. A sample that is not indexable is ranked by
    the charges at which its states first come to rest.
    """

    reactor = Reactor(_score, _update)
    search_space = {"prior": Search(0.05, 5, floor=0.001)}

    def __init__(self, prior: float = 1.0, discount: float | None = None) -> None:
        self.prior = real_number("prior", prior, above=0, at_most=1e9)
        self.discount = checked_discount(discount)

    def start_reacting(self, problem: Problem) -> _State:
        n_arms, n = problem.n_arms, problem.n_states or 1
        check_memory(
            "whittle-thompson's counts",
            16 * (n_arms + 2 * ARMS_AT_ONCE) * n * (n + 2),
            "use fewer arms or states",
        )
        lowest, highest = problem.payoff_range or (0, 1)
        return _State(
            shapes=np.full((2, n, n, n_arms), self.prior),
            seen=np.full((2, n, n_arms), np.nan),
            shown=np.empty((2, n, n_arms)),
            n_shown=np.zeros((2, n), np.int64),
            lowest=float(lowest),
            highest=float(highest),
            discount=1.0 if self.discount is None else self.discount,
            totals=np.zeros(ARMS_AT_ONCE),
            transitions=np.full((2, n, n, ARMS_AT_ONCE), 1 / n),
            rewards=np.zeros((2, n, ARMS_AT_ONCE)),
            indices=np.zeros((n, ARMS_AT_ONCE)),
            workspace=whittle_workspace(n),
        )
