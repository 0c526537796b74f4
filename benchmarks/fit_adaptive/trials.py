"""A problem is played for a few episodes. The first is played twice, with the temper jittered each way.

The jitter holds for a spell of time. A spell answers for the difference in pay-off within it and, less and
less, after it. That difference over the jitter estimates the slope of regret (Spall, 1992).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from hindsight import weighty_notes
from lessons import STRESS, lesson
from priors import MOVES, as_numbers
from recorder import Log, Recorder

import restless_gym as rg
from restless_baselines.adaptive.fitted import pack
from restless_baselines.adaptive.temper import REGIMES, TEMPERS

EPISODES = 3  # of a problem
#: In the logarithm of each of the temper's factors.
JITTER = np.array([0.25, 0.4, 0.55, 0.6, 0.6, 0.4, 0.35])
SPELLS = np.array([0, 150, 600, *range(1600, 60_000, 1500)])
# The steps over which a spell's answering fades.
AFTERMATH = 600
# The share of problems on which the forecasters' numbers are moved, which adds noise to the temper's slopes.
MOVED = 0.3
# This share of uniform play's regret keeps a problem that is all but solved from dominating.
CUSHION = 0.005


class Findings(NamedTuple):
    """Slopes and stakes are shares of the problem's regret."""

    source: str
    notes: np.ndarray
    slopes: np.ndarray  # [regime, factor] of regret
    stakes: np.ndarray  # [regime] its share of the regret
    descent: np.ndarray  # for the forecasters' numbers
    regret: float  # as a share of uniform play's


def _play(
    fitted: np.ndarray, payoffs: np.ndarray, edges: np.ndarray, jitter: np.ndarray
) -> tuple[Log, np.ndarray]:
    (horizon, arms), agent, usual = payoffs.shape, Recorder(fitted), fitted["tempers"].copy()
    agent.begin(rg.Problem(arms, horizon), np.arange(4))
    played = np.empty(horizon, np.int64)
    for start, stop, move in zip(edges, edges[1:], jitter, strict=False):
        fitted["tempers"] = usual * np.exp(move)
        agent.play(np.ascontiguousarray(payoffs[start:stop]), np.arange(arms), played[start:stop])
    fitted["tempers"] = usual
    return agent.log, played


def _by_regime(logs: tuple[Log, ...], edges: np.ndarray) -> np.ndarray:
    """[regime, spell]: the share of the spell's steps that were in the regime."""
    counts = sum(np.add.reduceat(np.eye(REGIMES)[log.steps["regime"]], edges[:-1]) for log in logs)
    return counts.T / counts.sum(axis=1)


def _answered(differences: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each spell, the sum of the differences that it answers for."""
    time = np.arange(len(differences))
    answering = np.exp(-np.maximum(time - edges[1:, None], 0) / AFTERMATH) * (time >= edges[:-1, None])
    return (answering @ differences).clip(-10, 10)


def study(
    seed: tuple[int, ...], layers: dict[str, np.ndarray], point: np.ndarray, typical: dict[str, float]
) -> Findings:
    """Play a fresh problem. `typical` is the share of uniform play's regret that each source has had."""
    rng = np.random.default_rng(seed)
    source, (payoffs, means, *_) = lesson(rng, EPISODES)
    starts, time = (SPELLS * rng.uniform(0.7, 1.4)).astype(int), np.arange(means.shape[1])
    edges = np.append(starts[starts < 0.9 * len(time)], len(time))
    jitter = JITTER * rng.choice([-1, 1], (len(edges) - 1, TEMPERS))
    move = MOVES * rng.choice([-1, 1], len(point)) * (rng.random() < MOVED)
    episodes, ways = [0, *range(EPISODES)], [1, -1] + [0] * (EPISODES - 1)
    sides = {way: pack(layers | as_numbers(point + way * move)) for way in set(ways)}
    plays = [
        _play(sides[way], payoffs[i], edges, way * jitter) for i, way in zip(episodes, ways, strict=True)
    ]
    logs, played = zip(*plays, strict=True)
    regrets = means.max(axis=2)[episodes] - means[np.c_[episodes], time, played]
    uniform = (means.max(axis=2) - means.mean(axis=2)).sum() / EPISODES + 1e-300
    totals, stress = regrets[1:].sum(axis=1), STRESS.get(source, 1)
    # An episode is measured by the others' regret, since its own would make light of a rare, ruinous one.
    others = (totals.sum() - totals) / (EPISODES - 1)
    usual = (0.7 * others + (0.3 * typical.get(source, 0.15) + CUSHION) * uniform) / stress
    shares, differences = _by_regime(logs[:2], edges), (regrets[0] - regrets[1]) / usual[0]
    return Findings(
        source,
        notes=np.concatenate([*map(partial(weighty_notes, rng), logs[1:], means, usual)]),
        slopes=shares @ (_answered(differences, edges)[:, None] / (2 * jitter)),
        stakes=stress * shares @ np.add.reduceat(regrets[1], edges[:-1]) / (totals[0] + CUSHION * uniform),
        descent=-differences.sum().clip(-2, 2) * move,
        regret=totals.mean() / uniform + CUSHION,
    )
