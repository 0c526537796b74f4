"""The paper's regret bounds on a scenario, where their conditions hold."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from restless_gym.agents.base import Agent
from restless_gym.agents.problem import Problem, problem_of
from restless_gym.errors import NotApplicableError
from restless_gym.limits import MAX_HORIZON
from restless_gym.processes.base import ESTIMATE
from restless_gym.simulator.scenario import Scenario
from restless_gym.theory import mixing_ucb_bound, sweep_commit_bound


def whole_problem(scenario: Scenario) -> Problem:
    """All that can be known of the scenario, with its arms in the process's order."""
    process = scenario.process
    in_order = process.dealt(np.arange(scenario.n_arms), np.asarray(process.means, float))
    return problem_of(process, scenario.horizon, scenario.bounded_problem, scenario.budget, permuted=in_order)


def theorem_1(scenario: Scenario, steps: Sequence[int], given: float | None = None) -> list[Any]:
    """The bound on Algorithm 1's best-mean regret, when it uses the `given` mixing sum or else the env's."""
    problem = _with_known(scenario, "phi_sum")
    true_sum: Any = problem.phi_sum
    if problem.payoff_range is None:
        raise NotApplicableError("the pay-offs have no declared range")
    if given is not None and given < true_sum * (1 - 1e-9):
        raise NotApplicableError(f"phi_sum={given:g} may be below the arms' own")
    low, high = problem.payoff_range
    span = high - low or 1.0
    means = np.clip((problem.means - low) / span, 0, 1)
    bounds: list[Any] = [mixing_ucb_bound(means, true_sum if given is None else given, n) for n in steps]
    return [span * bound for bound in bounds]


def proposition_5(scenario: Scenario, steps: Sequence[int], m: int) -> list[Any]:
    """The bound on Algorithm 2's hindsight regret in cycles of m steps."""
    problem: Any = _with_known(scenario, "c")
    if (semivariance := scenario.process.gaussian_semivariance()) is None:
        raise NotApplicableError("the arms are not known to be independent, Gaussian and of unit variance")
    if np.ptp(semivariance(np.geomspace(1, MAX_HORIZON, 28).round()), axis=0).any():
        raise NotApplicableError("the arms do not share one kernel")
    bounds = [
        sweep_commit_bound(problem.n_arms, problem.c, problem.alpha, problem.delta, m, T) for T in steps
    ]
    if None in bounds:
        raise NotApplicableError(f"the arms change too fast, for their number and gaps, in a cycle of {m:,}")
    return bounds


def _with_known(scenario: Scenario, name: str) -> Problem:
    problem = whole_problem(scenario)
    if getattr(problem, name) is None:
        raise NotApplicableError(problem.provenance[name])
    if problem.provenance[name] == ESTIMATE:
        raise NotApplicableError(f"{name} is only an estimate")
    if scenario.mean_range is not None:
        raise NotApplicableError("it needs fixed means, and mean_range redraws them")
    return problem


_RESULTS: dict[str, tuple[str, Callable[..., list[float]]]] = {
    "Theorem 1": ("regret_best_mean", theorem_1),
    "Proposition 5": ("regret_hindsight", proposition_5),
}


def paper_bounds(
    scenario: Scenario, agent: Agent, steps: Sequence[int]
) -> dict[str, tuple[str, list[float]]]:
    """{regret key: (label, the bound at each of `steps`)}, and empty where no bound covers the agent.

    An agent that a result covers names it, with its own setting, in a method `paper_result(problem)`.
    """
    try:
        if (result := agent.paper_result(whole_problem(scenario))) is None:
            return {}
        label, setting = result
        regret, bound = _RESULTS[label]
        return {regret: (label, bound(scenario, steps, setting))}
    except NotApplicableError:
        return {}
