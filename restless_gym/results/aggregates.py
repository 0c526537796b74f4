"""Interquartile means, performance profiles and the probability of improvement, over runs and envs.

The definitions are rliable's: Agarwal et al. (2021), "Deep Reinforcement Learning at the Edge of the
Statistical Precipice". So is the stratified bootstrap, which resamples each env's runs on their own. That
suits a model trained afresh for each env. Where one model plays them all, a bad run is bad everywhere, so
each figure has a second interval, from resampling whole runs, which is widened for their small number.
"""

import math
import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from restless_gym.results.intervals import ALPHA, with_interval
from restless_gym.results.statistics import Loss, best_first, scored_everywhere
from restless_gym.results.totals import AllTotals, Totals
from restless_gym.waiting import waiting

RESAMPLES = 2_000


class RunScores:
    """One agent's score in each run, by env, with the bootstrap's resamples of them."""

    def __init__(self, agent: str, envs: list[Totals]) -> None:
        self.agent = agent
        self.scores = [totals.run_scores for totals in envs]
        self.rounding = [totals.score_rounding for totals in envs]
        self.runs = min(map(len, self.scores))

    @cached_property
    def counts(self) -> list[np.ndarray]:
        """By env, how often each run is taken, [sample, run].

        The samples are the data itself, then the stratified resamples, then those of whole runs.
        """
        sizes = [len(scores) for scores in self.scores]
        if self.runs == 1:
            return [np.ones((1, size), int) for size in sizes]
        # Seeded by the label, so that agents are resampled independently, whoever else is compared.
        rng = np.random.default_rng(zlib.crc32(self.agent.encode()))

        def resampled(size: int) -> np.ndarray:
            return rng.multinomial(size, np.full(size, 1 / size), RESAMPLES)

        whole = {size: resampled(size) for size in sorted(set(sizes))}
        return [np.vstack([np.ones(size, int), resampled(size), whole[size]]) for size in sizes]

    @property
    def widening(self) -> float:
        """Student's interval for a mean of these runs, over the bootstrap's."""
        if self.runs == 1:
            return 1.0
        freedom, level = self.runs - 1, 1 - ALPHA / 2
        return math.sqrt(self.runs / freedom) * stdtrit(freedom, level) / ndtri(level)

    @cached_property
    def shares(self) -> list[np.ndarray]:
        return [counts / counts.shape[1] for counts in self.counts]


def run_scores(totals: AllTotals) -> dict[str, RunScores]:
    return {agent: RunScores(agent, envs) for agent, envs in scored_everywhere(totals).items()}


def _columns(name: str) -> list[str]:
    return [*with_interval(name), f"{name}_runs_low", f"{name}_runs_high"]


def _with_intervals(samples: np.ndarray, widening: float) -> np.ndarray:
    """A figure and its two percentile intervals. Without resamples there are none."""
    if len(samples) == 1:
        return np.concatenate([samples, np.full((4, *samples.shape[1:]), np.nan)])
    figure, levels = samples[:1], [ALPHA / 2, 1 - ALPHA / 2]
    stratified, whole = (np.quantile(part, levels, axis=0) for part in np.split(samples[1:], 2))
    return np.concatenate([figure, stratified, figure + widening * (whole - figure)])


@waiting("bootstrapping intervals")
def interquartile_means(agents: Mapping[str, RunScores]) -> pd.DataFrame:
    means = {agent: _with_intervals(_middle_mean(own), own.widening) for agent, own in agents.items()}
    order = best_first({agent: Loss(-means[agent][:1], max(own.rounding)) for agent, own in agents.items()})
    rows = [(agent, len(agents[agent].scores), agents[agent].runs, *means[agent]) for agent in order]
    return pd.DataFrame(rows, columns=["agent", "envs", "runs", *_columns("iqm")])


def _middle_mean(own: RunScores) -> np.ndarray:
    """The mean without the lowest and highest quarter. Runs are repeated so that envs weigh the same."""
    common = math.lcm(*map(len, own.scores))
    samples = len(own.counts[0])
    repeats = np.hstack([counts * (common // counts.shape[1]) for counts in own.counts])
    pooled = np.tile(np.concatenate(own.scores), samples).repeat(repeats.ravel()).reshape(samples, -1)
    pooled.sort()
    cut = pooled.shape[1] // 4
    return pooled[:, cut : pooled.shape[1] - cut].mean(axis=1)


@waiting("bootstrapping intervals")
def profiles(agents: Iterable[RunScores], thresholds: np.ndarray) -> pd.DataFrame:
    rows = []
    for own in agents:
        above = np.vstack(
            [
                scores[:, None] - slack > thresholds
                for scores, slack in zip(own.scores, own.rounding, strict=True)
            ]
        )
        shares = _with_intervals(np.hstack(own.shares) @ above / len(own.scores), own.widening).clip(0, 1)
        rows += [(own.agent, *row) for row in zip(thresholds, *shares, strict=True)]
    return pd.DataFrame(rows, columns=["agent", "threshold", *_columns("share")])


@waiting("bootstrapping intervals")
def improvements(agents: Mapping[str, RunScores], pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    rows = []
    for a, b in pairs:
        widening = max(agents[a].widening, agents[b].widening)
        rows.append((a, b, *_with_intervals(_chance_of_beating(agents[a], agents[b]), widening).clip(0, 1)))
    return pd.DataFrame(rows, columns=["a", "b", *_columns("probability")])


def _chance_of_beating(a: RunScores, b: RunScores) -> np.ndarray:
    """Mann and Whitney's U over the number of pairs of runs, averaged over envs. A tie counts half."""
    chances = []
    for env in range(len(a.scores)):
        lead = a.scores[env][:, None] - b.scores[env]
        wins = np.where(np.abs(lead) <= a.rounding[env] + b.rounding[env], 0.5, lead > 0)
        chances.append((a.shares[env] @ wins * b.shares[env]).sum(axis=1))
    return np.mean(chances, axis=0)
