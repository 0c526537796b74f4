"""From per-episode totals to means, paired differences, ranks and scores."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from restless_gym.results.drift import Past, long_run
from restless_gym.results.intervals import (
    ALPHA,
    Estimate,
    estimate,
    fold,
    holm,
    independent_units,
    with_interval,
)
from restless_gym.results.records import RunInfo
from restless_gym.results.totals import AllTotals, Totals


class Loss(NamedTuple):
    """What agents are ranked by, [run, episode], and how far floating point may have moved its mean."""

    values: np.ndarray
    rounding: float
    past: Past | None = None


class Pair(NamedTuple):
    """a's regret minus b's. Both play the same pay-offs, so it is the same for every measure."""

    env: str
    a: str
    b: str
    difference: float
    difference_low: float
    difference_high: float
    p_value: float
    p_adjusted: float = np.nan
    winner: str | None = None


def regrets_of(agents: Mapping[str, Totals]) -> dict[str, Loss]:
    return {
        agent: Loss(own.regret, own.rounding, own.past(own.env.headline)) for agent, own in agents.items()
    }


def tiers(losses: Mapping[str, Loss]) -> list[list[str]]:
    """Agents by mean, least first. Those that only rounding separates share a tier, in the order given."""
    means = {agent: loss.values.mean() for agent, loss in losses.items()}
    found: list[list[str]] = []
    for agent in sorted(means, key=means.__getitem__):
        last = found[-1][-1] if found else None
        if last is None or means[agent] - means[last] > losses[agent].rounding + losses[last].rounding:
            found.append([])
        found[-1].append(agent)
    return [sorted(tier, key=list(losses).index) for tier in found]


def best_first(losses: Mapping[str, Loss]) -> list[str]:
    return [agent for tier in tiers(losses) for agent in tier]


def pairs(info: RunInfo, totals: AllTotals, a: str | None = None, b: str | None = None) -> list[Pair]:
    """Every pair, those with `a`, or `a` with `b`, on each env. Holm's correction spans them all."""
    regrets = {env: regrets_of(agents) for env, agents in totals.items()}
    return _judged(
        _pair(env, first, second, losses, info.env(env).independent)
        for env, losses in regrets.items()
        for first, second in chosen_pairs(list(losses), a, b)
    )


def chosen_pairs(agents: list[str], a: str | None = None, b: str | None = None) -> Iterable[tuple[str, str]]:
    if a is None:
        return combinations(agents, 2)
    return [(a, other) for other in agents if a in agents and other != a and b in (None, other)]


def _pair(env: str, a: str, b: str, losses: Mapping[str, Loss], independent: bool) -> Pair:
    rounding = losses[a].rounding + losses[b].rounding
    if (ours := losses[a].past) and (theirs := losses[b].past):
        difference = long_run(ours.minus(theirs), losses[a].values, losses[b].values, rounding)
    else:
        difference = estimate(losses[a].values, losses[b].values, independent, rounding)
    return _as_pair(env, a, b, difference)


def _as_pair(env: str, a: str, b: str, difference: Estimate) -> Pair:
    mean, low, high = map(float, difference.interval())
    return Pair(env, a, b, mean, low, high, float(difference.p_value))


def _judged(unjudged: Iterable[Pair]) -> list[Pair]:
    family = list(unjudged)
    adjusted = holm(np.array([pair.p_value for pair in family]))
    return [
        pair._replace(p_adjusted=p, winner=(pair.a if pair.difference < 0 else pair.b) if p < ALPHA else None)
        for pair, p in zip(family, adjusted.tolist(), strict=True)
    ]


def _defeats(judged: Iterable[Pair]) -> Counter[tuple[str, str]]:
    """For each env and agent, how many agents are shown to be better."""
    return Counter((pair.env, pair.b if pair.winner == pair.a else pair.a) for pair in judged if pair.winner)


def summary(info: RunInfo, totals: AllTotals, all_pairs: list[Pair]) -> pd.DataFrame:
    """One row for each env and agent, least regret first. The rank is 1 + the agents shown to be better."""
    defeats = _defeats(all_pairs)
    rows = []
    for env, agents in totals.items():
        described = info.agents_on(env)
        for label in best_first(regrets_of(agents)):
            agent, (runs, episodes) = described[label], agents[label].regret.shape
            rows.append(
                {"env": env, "agent": label, "rank": 1 + defeats[env, label]}
                | {"knows": agent.knows, "trained": agent.trained, "tuned": agent.tuned}
                | {"runs": runs, "episodes": episodes, **_means(agents[label])}
            )
    columns = ["env", "agent", "rank", "knows", "trained", "tuned", "runs", "episodes"]
    return pd.DataFrame(rows, columns=columns + with_interval("payoff", *info.measures, "score"))


def _means(totals: Totals) -> dict[str, float]:
    names = ["payoff", *totals.env.measures, *["score"] * (totals.scores is not None)]
    means = [float(value) for name in names for value in totals.mean_of(name).interval()]
    return dict(zip(with_interval(*names), means, strict=True))


def per_step(info: RunInfo, summary: pd.DataFrame) -> pd.DataFrame:
    """The summary, with each env's headline regret per step as `regret`, `regret_low` and `regret_high`."""
    regrets = np.empty((3, len(summary)))
    for label, rows in summary.groupby("env").indices.items():
        env = info.env(str(label))
        regrets[:, rows] = summary[with_interval(env.headline)].to_numpy(float)[rows].T / env.horizon
    return summary.assign(**dict(zip(with_interval("regret"), regrets, strict=True)))


def scored_everywhere(totals: AllTotals) -> dict[str, list[Totals]]:
    """By agent, its totals on the envs that have a score.

    Figures over different envs cannot be compared, so an agent that missed one is left out.
    """
    scored = [agents for agents in totals.values() if all(own.scores is not None for own in agents.values())]
    everywhere = [agent for first in scored[:1] for agent in first if all(agent in env for env in scored)]
    return {agent: [env[agent] for env in scored] for agent in everywhere}


def overall(totals: AllTotals) -> pd.DataFrame:
    """Each agent's mean score over the envs that have a score, best first."""
    scored = scored_everywhere(totals)
    losses = {
        agent: Loss(-_pooled(envs), float(np.mean([env.score_rounding for env in envs])))
        for agent, envs in scored.items()
    }

    def difference(a: str, b: str) -> Pair:
        found = estimate(losses[a].values, losses[b].values, True, losses[a].rounding + losses[b].rounding)
        return _as_pair("", a, b, _with_drift(found, scored[a], scored[b]))

    defeats = _defeats(_judged(difference(a, b) for a, b in combinations(losses, 2)))
    rows = [
        (agent, 1 + defeats["", agent], len(scored[agent]), *map(float, score.interval()))
        for agent in best_first(losses)
        for score in [_with_drift(estimate(-losses[agent].values), scored[agent])]
    ]
    return pd.DataFrame(rows, columns=["agent", "rank", "envs", *with_interval("score")])


def _with_drift(found: Estimate, *sides: list[Totals]) -> Estimate:
    """A mean score over envs, or a difference of two, with the margins of tables played unbroken added."""
    margins = []
    for agents in zip(*sides, strict=True):
        if pasts := [past for totals in agents if (past := totals.past("score"))]:
            scores = [totals.scores for totals in agents if totals.scores is not None]
            margins.append(
                long_run(reduce(Past.minus, pasts), scores[0], scores[1] if scores[1:] else None).margin
                / len(sides[0])
            )
    if not (margin := math.hypot(found.margin, *margins)) > found.margin:
        return found
    p_value = 2 * ndtr(ndtri(ALPHA / 2) * abs(found.mean) / margin)
    return Estimate(found.mean, np.array(margin), np.maximum(found.p_value, p_value))


def _pooled(envs: list[Totals]) -> np.ndarray:
    """The mean score, [run, piece]. Envs share noise and models, so errors add piece by piece."""
    scores = [(totals.scores, totals.env.independent) for totals in envs if totals.scores is not None]
    units = min(independent_units(values.shape[1], independent) for values, independent in scores)
    folded = [fold(values, units, independent) for values, independent in scores]
    # Where an env has fewer runs than the rest, its runs' deviations are scaled up to weigh the same.
    runs = max(len(values) for values in folded)
    pooled = np.zeros((runs, units))
    for values in folded:
        means = values.mean(axis=0)
        pooled += means
        pooled[: len(values)] += (values - means) * (runs / len(values))
    return pooled / len(folded)
