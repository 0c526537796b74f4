"""An env in words and numbers: its law, its constants, the paper's bounds and reference values."""

import textwrap
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from restless_gym import theory
from restless_gym.envs.guarantees import proposition_5, theorem_1, whole_problem
from restless_gym.envs.making import make_scenario
from restless_gym.envs.reacting_description import reacting_lines
from restless_gym.errors import InputError, NotApplicableError
from restless_gym.processes.base import listed
from restless_gym.simulator.scenario import Scenario
from restless_gym.waiting import waiting

LAGS = (1, 2, 5, 10, 100)
WIDTH = 100

Lines = Iterator[tuple[str, str]]


class Description(dict[str, str]):
    """Text by label. It prints as a table."""

    def __repr__(self) -> str:
        indent = max(map(len, self), default=0) + 2
        return "\n".join(
            textwrap.fill(
                _printable(text), WIDTH, initial_indent=label.ljust(indent), subsequent_indent=" " * indent
            )
            for label, text in self.items()
        )


@waiting("working out the env's constants and bounds")
def describe(env_id: str, /, **env_kwargs: Any) -> Description:
    """What `restless-gym describe` prints. For the numbers themselves, see `restless_gym.theory`."""
    scenario = make_scenario(env_id, **env_kwargs)
    order = "permuted afresh in each episode" if scenario.shuffle else "always in the same order"
    lines = Description(Env=scenario.env_id)
    lines["Episode"] = f"{scenario.horizon:,} steps of {scenario.n_arms:,} arms, {order}"
    if scenario.budget:
        lines["Budget"] = f"{scenario.budget:,} of the arms per step: those with the highest priorities"
    if scenario.reacts:
        lines.update(reacting_lines(scenario))
    elif own := scenario.process.description(scenario.played):
        lines.update(own)
        if scenario.mean_range is not None:
            lines["Means"] = _redrawn(*scenario.mean_range)
    elif scenario.budget:
        lines.update(_law(scenario))
        lines.update(_worth_of_several(scenario))
    else:
        for part in (_law, _constants, _worth, _bounds, _sweep_commit):
            lines.update(part(scenario))
    if scenario.process.notes:
        lines["Notes"] = " ".join(scenario.process.notes)
    return lines


def _law(scenario: Scenario) -> Lines:
    process = scenario.process
    yield "Law", process.in_words()
    limits = process.payoff_range
    yield "Pay-offs", "unbounded" if limits is None else f"from {limits[0]:g} to {limits[1]:g}"
    means = listed(f"{mean:.4g}" for mean in process.means)
    if scenario.mean_range is not None:
        means = f"{_redrawn(*scenario.mean_range)}; the figures below take {means}"
    yield "Means", means


def _redrawn(low: float, high: float) -> str:
    return f"uniform from {low:g} to {high:g}, redrawn each episode"


def _constants(scenario: Scenario) -> Lines:
    problem = whole_problem(scenario)
    status = problem.provenance
    if coefficients := theory.mixing_coefficients(scenario.process, LAGS):
        phis = (f"{round(phi, 12):.4g} at lag {lag}" for lag, phi in zip(LAGS, coefficients[0], strict=True))
        yield "Joint phi", f"{', '.join(phis)} ({coefficients[1]})"
    if problem.phi_sum is None:
        yield "Mixing sum", f"none: {status['phi_sum']}"
    else:
        yield "Mixing sum", f"{problem.phi_sum:.6g} ({status['phi_sum']})"
    if problem.c is None:
        yield "Holder constants", f"none: {status['c']}"
    else:
        yield "Holder constants", f"c = {problem.c:.6g}, alpha = {problem.alpha:.4g} ({status['c']})"
    yield "Widest gap", f"delta = {problem.delta:.6g} ({status['delta']})"


def _earning(scenario: Scenario, rate: float) -> str:
    return f"{rate:.6g} per step, {_total(rate * scenario.horizon)} per episode (exact)"


def _worth_of_several(scenario: Scenario) -> Lines:
    means, played = np.sort(scenario.process.means), scenario.played
    yield "Uniform play earns", _earning(scenario, played * means.mean())
    yield (
        f"Best {played:,} arms earn" if played > 1 else "Best arm earns",
        _earning(scenario, means[-played:].sum()),
    )
    yield "The paper's results", "do not apply under a budget"


def _worth(scenario: Scenario) -> Lines:
    process, earning = scenario.process, partial(_earning, scenario)
    yield "Best arm earns", earning(float(np.max(process.means)))
    if chains := process.independent_chains():
        with suppress(InputError):
            value = theory.best_switching_value(*chains, scenario.horizon)
            yield "Best switching earns", earning(value / scenario.horizon)
    oracle = theory.hindsight_value(process)
    yield "Hindsight oracle earns", "not known for this process" if oracle is None else earning(oracle)


def _bounds(scenario: Scenario) -> Lines:
    yield "Proposition 3", _or_why_not(_switching_gain, scenario)
    yield "Theorem 1", _or_why_not(_mixing_ucb_regret, scenario)
    yield "Proposition 5", _or_why_not(_sweep_commit_regret, scenario)


def _or_why_not(claim: Callable[[Scenario], str], scenario: Scenario) -> str:
    try:
        return claim(scenario)
    except NotApplicableError as reason:
        return f"does not apply: {reason}"


def _switching_gain(scenario: Scenario) -> str:
    limits, first = scenario.process.payoff_range, theory.mixing_coefficients(scenario.process, [1])
    phi = first[0][0] if first else whole_problem(scenario).phi_sum
    if limits is None or phi is None:
        raise NotApplicableError("it needs bounded pay-offs and their mixing coefficients")
    gain = scenario.horizon * min(phi, 1) * (limits[1] - limits[0])
    return f"switching gains at most {_total(gain)} per episode over the best arm"


def _mixing_ucb_regret(scenario: Scenario) -> str:
    bound = theorem_1(scenario, [scenario.horizon])[0]
    return (
        f"mixing-ucb's best-mean regret is at most {_total(bound)} per episode, with the published constants"
    )


def _sweep_commit_regret(scenario: Scenario) -> str:
    bound = proposition_5(scenario, [scenario.horizon], _published_cycle(scenario))[0]
    return f"sweep-commit's hindsight regret is at most {_total(bound)} per episode"


def _sweep_commit(scenario: Scenario) -> Lines:
    means, semivariance = scenario.process.means, scenario.process.gaussian_semivariance()
    if semivariance is None:
        return
    longest = max(min(scenario.horizon, theory.LONGEST_SEARCHED), scenario.n_arms + 1)
    with suppress(InputError):
        best = theory.best_cycle_length(means, semivariance, longest, shuffled=True)
        for label, m in (("sweep-commit", _published_cycle(scenario)), ("sweep-commit,m=best", best)):
            regret = theory.sweep_commit_regret(means, semivariance, m, scenario.horizon, scenario.shuffle)
            yield label, f"cycles of {m:,} steps; hindsight regret {_total(regret)} per episode (exact)"


def _published_cycle(scenario: Scenario) -> int:
    problem: Any = whole_problem(scenario)
    if problem.c is None:
        raise NotApplicableError(problem.provenance["c"])
    with warnings.catch_warnings():
        # The line on Proposition 5 says when there is no guarantee.
        warnings.simplefilter("ignore")
        return theory.cycle_length(problem.n_arms, problem.c, problem.alpha, problem.delta)


def _total(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:,.5g}"


def _printable(text: str) -> str:
    """A column's name may hold control codes, which a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)
