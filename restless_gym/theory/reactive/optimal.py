"""The best policy's exact value, by dynamic programming over the joint state of all arms."""

import math
from functools import reduce
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.errors import InputError
from restless_gym.jit.compiling import compiled
from restless_gym.theory.reactive.charged import ill_conditioned, interest_of
from restless_gym.theory.reactive.elimination import (
    Factors,
    Moves,
    accumulate,
    deviate,
    empty_factors,
    factorise,
)
from restless_gym.theory.reactive.problem import Allocation, checked_allocation, checked_horizon
from restless_gym.waiting import waiting

MAX_JOINT_STATES = 2_500
MAX_CHOICES = 10_000_000
MAX_TERMS = 2e9
TIE = 1e-13


@waiting("solving for the optimal value")
def optimal_value(
    transitions: ArrayLike,
    rewards: ArrayLike,
    budget: float,
    discount: float | None = None,
    horizon: int | None = None,
    start: ArrayLike | None = None,
    at_most: bool = False,
    n_arms: int | None = None,
) -> float:
    """The expected total of the best policy, for tiny problems. The arguments are those of `lp_bound`."""
    problem = checked_allocation(transitions, rewards, budget, discount, start, at_most, n_arms)
    joint = _Joint(problem, endless=horizon is None)
    if horizon is None:
        values = _policy_iteration(joint, problem.discount)
        if problem.best_start:
            return float(values.max())
    else:
        values = np.zeros(joint.n_states)
        # A step costs some thousand terms' time however small it is.
        for _ in range(checked_horizon(horizon, joint.rewards.size + 2000, MAX_TERMS, "use lp_bound")):
            values = (joint.rewards + problem.discount * joint.expected(values)).max(axis=0)
    return float(reduce(np.kron, problem.laws.astype(np.float64)) @ values)


class _Joint:
    """All arms as one decision process. Arm 0 is the leading digit of its state."""

    def __init__(self, problem: Allocation, endless: bool) -> None:
        arms = problem.arms
        if not problem.budget.is_integer():
            raise InputError(f"budget is {problem.budget:g}; give a whole number of arms, or use lp_bound")
        sizes = range(0 if problem.at_most else int(problem.budget), int(problem.budget) + 1)
        most = MAX_JOINT_STATES if endless else MAX_CHOICES
        if (
            arms.n_arms * math.log(max(arms.n_states, 2)) > math.log(most + 0.5)
            or arms.n_states**arms.n_arms * sum(math.comb(arms.n_arms, m) for m in sizes) > MAX_CHOICES
        ):
            raise InputError(
                f"{arms.n_arms:,} arms of {arms.n_states:,} states are too many to solve exactly, past "
                f"{most:,} joint states or {MAX_CHOICES:,} pairs of one and a set of arms; use lp_bound"
            )
        everyone = range(arms.n_arms)
        self.n_states = arms.n_states**arms.n_arms
        self.actions = np.array(
            [[arm in chosen for arm in everyone] for m in sizes for chosen in combinations(everyone, m)], int
        )
        self.transitions = arms.transitions.dense()[arms.kinds]
        self.rewards = np.array(
            [reduce(np.add.outer, arms.rewards[arms.kinds, action]).ravel() for action in self.actions]
        )

    def expected(self, values: np.ndarray) -> np.ndarray:
        """The next step's expected value, for each `[set of arms, joint state]`."""
        moved = values[None]
        for arm, matrices in enumerate(self.transitions):
            # Each product moves one arm, and turns its axis to the back.
            leading = moved.reshape(len(moved), matrices.shape[-1], -1).swapaxes(1, 2)
            moved = leading @ matrices.swapaxes(1, 2)[self.actions[:, arm]]
        return moved.reshape(len(self.actions), -1)

    def moves(self, policy: np.ndarray) -> Moves:
        n_arms, _, n, _ = self.transitions.shape
        matrix = np.ones((self.n_states, 1))
        for arm, states in enumerate(np.unravel_index(np.arange(self.n_states), (n,) * n_arms)):
            own = self.transitions[arm, self.actions[policy, arm], states]
            matrix = (matrix[:, :, None] * own[:, None]).reshape(self.n_states, -1)
        rows, successors = np.nonzero(matrix)
        return Moves(
            np.searchsorted(rows, np.arange(self.n_states + 1)), successors.copy(), matrix[matrix != 0]
        )


def _policy_iteration(joint: _Joint, discount: float) -> np.ndarray:
    """Each joint state's discounted value or gain. Howard's multichain rule: gain first, and then bias."""
    states, scale = np.arange(joint.n_states), np.abs(joint.rewards).max()
    policy, factors, interest = joint.rewards.argmax(axis=0), empty_factors(states), interest_of(discount)
    for _ in range(100 + joint.n_states):
        gain, bias, spare = np.ones((3, joint.n_states, 3))
        gain[:, 0] = bias[:, 0] = joint.rewards[policy, states]
        _gain_and_bias(joint.moves(policy), states, interest, factors, gain, bias, spare)
        reach = joint.expected(gain[:, 0])
        options = joint.rewards + joint.expected(bias[:, 0])
        options[reach < reach.max(axis=0) - TIE * scale] = -np.inf
        tie = TIE * (scale + np.abs(bias[:, 0]).max())
        better = options.max(axis=0) > options[policy, states] + tie
        if not better.any():
            return options.max(axis=0) if discount < 1 else gain[:, 0]
        policy = np.where(better, options.argmax(axis=0), policy)
    raise ill_conditioned()


@compiled
def _gain_and_bias(
    moves: Moves,
    rows: np.ndarray,
    interest: float,
    factors: Factors,
    gain: np.ndarray,
    bias: np.ndarray,
    spare: np.ndarray,
) -> None:
    """Both hold the rewards at first. With interest the gain is 0, and the bias the value a step earlier."""
    factorise(moves, rows, interest, factors)
    accumulate(factors, gain, True)
    for state in range(len(rows)):
        bias[state, 0] -= gain[state, 0]
    deviate(factors, bias, spare)
