"""The relaxation over a horizon, in which the budget holds in expectation at every step."""

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.errors import InputError
from restless_gym.theory.reactive.problem import Allocation, checked_allocation, checked_horizon
from restless_gym.theory.reactive.stationary import solve_stationary
from restless_gym.waiting import waiting

MAX_COEFFICIENTS = 2e6


@waiting("solving the linear program")
def lp_bound(
    transitions: ArrayLike,
    rewards: ArrayLike,
    budget: float,
    discount: float | None = None,
    horizon: int | None = None,
    start: ArrayLike | None = None,
    at_most: bool = False,
    n_arms: int | None = None,
) -> float:
    """Whittle's relaxation: a bound on the expected total of all arms, under any policy.

    It is a sum over `horizon`, a discounted sum, or else a rate a step. Exactly `budget` arms are played
    in a step, or `at_most` that many, and it need not be whole. `n_arms` repeats a single arm. `start` is
    each arm's state or a distribution over states. Without it sums start uniformly, and a rate is from
    the best start.
    """
    problem = checked_allocation(transitions, rewards, budget, discount, start, at_most, n_arms)
    if horizon is None:
        return solve_stationary(problem)[0]
    fix = "shorten the horizon, or use lagrangian_bound"
    horizon = checked_horizon(horizon, problem.arms.transitions.chances.size, MAX_COEFFICIENTS, fix)
    return solve_program(problem, problem.counts, horizon)


def solve_program(problem: Allocation, counts: np.ndarray, horizon: int) -> float:
    """The LP's value from `counts[kind, state]`.

    Its variables count the arms that rest and play at each node: a step, kind and state that can be reached.
    """
    from scipy import sparse
    from scipy.optimize import linprog

    arms, moves, n = problem.arms, problem.arms.transitions, problem.arms.n_states
    offsets = n * np.arange(arms.n_kinds)[:, None]
    actions, states = np.divmod(moves.rows, n)
    links = (offsets + moves.successors).ravel(), (2 * (offsets + states) + actions).ravel()
    flow = sparse.csr_array((moves.chances.ravel(), links), shape=(counts.size, 2 * counts.size))
    reached = [counts.ravel() > 0]
    for _ in range(horizon - 1):
        reached.append(flow @ np.repeat(reached[-1], 2) > 0)
    nodes = np.flatnonzero(reached)
    steps, places = np.divmod(nodes, counts.size)
    variables = (2 * nodes[:, None] + [0, 1]).ravel()
    inflow = sparse.kron(sparse.eye_array(horizon, k=-1), flow, format="csr")[nodes][:, variables]
    balance = sparse.kron(sparse.eye_array(len(nodes)), np.ones((1, 2)), format="csr") - inflow
    played = 2 * np.arange(len(nodes)) + 1
    spending = sparse.csr_array((np.ones(len(nodes)), (steps, played)), shape=(horizon, len(variables)))
    supply, budgets = (steps == 0) * counts.ravel()[places], np.full(horizon, problem.budget)
    if problem.at_most:
        constraints = {"A_eq": balance, "b_eq": supply, "A_ub": spending, "b_ub": budgets}
    else:
        constraints = {"A_eq": sparse.vstack([balance, spending]), "b_eq": np.r_[supply, budgets]}
    # The solver's tolerances are absolute, so the rewards are centred and scaled.
    middle, spread = arms.rewards.mean(), np.ptp(arms.rewards) or 1.0
    gains = (arms.rewards.swapaxes(1, 2).reshape(-1, 2)[places] - middle) / spread
    weights = problem.discount ** np.arange(horizon)
    # The simplex methods are slower here, and break down on long horizons.
    solution = linprog(-(gains * weights[steps, None]).ravel(), method="highs-ipm", **constraints)
    if not solution.success:
        raise InputError(f"scipy could not solve the LP ({solution.message}); try a shorter horizon")
    return float(middle * arms.n_arms * weights.sum() - spread * solution.fun)
