"""Each episode is played twice, with the temper jittered one way and then the other.

The jitter holds for a spell of time. A spell answers for the difference in pay-off within it and, less and
less, after it. That difference over the jitter estimates the slope of regret (Spall, 1992). Now and then a
snapshot is taken of what the network read, and of the arms' true means.
"""

from typing import NamedTuple

import numpy as np
from problems import Episodes, Rng

import restless_gym as rg
from restless_baselines.adaptive.agent import Adaptive
from restless_baselines.adaptive.index import FORECASTERS, FORECASTS, LAWS
from restless_baselines.adaptive.network import OWN, REGIMES, SHARED, TEMPERS
from restless_baselines.adaptive.state import State, new_state
from restless_baselines.adaptive.survey import FARTHEST

#: In the logarithm of each of the temper's factors.
JITTER = np.array([0.2, 0.7, 0.4, 0.35])
SPELLS = np.array([0, 150, 600, *range(1600, 60_000, 1500)])
# The steps over which a spell's answering fades.
AFTERMATH = 600
SNAPSHOTS, MOST_ARMS = 16, 12

# An arm in a snapshot. Forecasts and truth are in spreads, from the laws' forecast for the chosen arm.
ROW = np.dtype(
    [
        ("features", np.float32, SHARED + OWN),
        ("forecasts", np.float32, FORECASTS),
        ("variances", np.float32, FORECASTERS),
        ("truth", np.float32),
        ("binary", np.float32),
    ]
)


class Findings(NamedTuple):
    snapshots: np.ndarray  # [row, 2] an arm, and the arm that was chosen
    contexts: (
        np.ndarray
    )  # [spell, regime, feature] the mean shared features and a 1, times the regime's share
    slopes: np.ndarray  # [spell, factor] of regret, as a share of the problem's
    stakes: np.ndarray  # [spell] its share of that regret
    difference: float  # by what share regret was higher under the first of the two sets of numbers
    regret: float  # as a share of uniform play's


class _Trial(Adaptive):
    def __init__(self, fitted: np.ndarray) -> None:
        self.fitted = fitted

    def start(self, problem: rg.Problem) -> State:
        self.state = new_state(problem, self.fitted)
        return self.state


def _snapshot(state: State, t: int, chosen: int, means: np.ndarray) -> np.ndarray:
    mind, arms = state.mind[0], state.arms
    survey, others = mind["survey"], np.flatnonzero(arms["forecast_at"] == t)
    rows, spread, zero = np.empty(len(arms), ROW), survey["spread"], arms["forecasts"][chosen, LAWS]
    truth, bend = np.clip((means - survey["origin"]) / survey["unit"], -FARTHEST, FARTHEST), survey["bend"]
    if bend:
        truth = np.minimum(truth, np.log1p(bend * np.abs(truth)) / bend)
    rows["features"][:, :SHARED], rows["features"][:, SHARED:] = mind["features"], arms["features"]
    rows["forecasts"], rows["variances"] = (arms["forecasts"] - zero) / spread, arms["variances"] / spread**2
    rows["truth"], rows["binary"] = (truth - zero) / spread, survey["binary"]
    others = others[others != chosen][:MOST_ARMS]
    return rows[np.c_[others, np.full_like(others, chosen)]]


def _play(
    rng: Rng,
    fitted: np.ndarray,
    payoffs: np.ndarray,
    means: np.ndarray,
    edges: np.ndarray,
    jitter: np.ndarray,
) -> tuple[np.ndarray, list[np.ndarray], np.ndarray]:
    """Each step's true mean pay-off, the snapshots, and each spell's sum of contexts."""
    (horizon, arms), agent = payoffs.shape, _Trial(fitted)
    agent.begin(rg.Problem(arms, horizon), np.zeros(4, np.int64))
    mind, biases = agent.state.mind[0], fitted[0]["network"]["temper_biases"].reshape(REGIMES, TEMPERS)
    played, order, usual = np.empty(horizon, np.int64), np.arange(arms), biases.copy()
    snapshots, contexts = [], np.zeros((len(jitter), REGIMES, SHARED + 1))
    stops = np.union1d(edges, (horizon * rng.random(SNAPSHOTS) ** 1.4).astype(int))
    for start, stop, spell in zip(stops, stops[1:], np.searchsorted(edges, stops, "right") - 1, strict=False):
        biases[:] = usual + jitter[spell]
        agent.play(payoffs[start:stop], order, played[start:stop])
        # A review may have changed the scale since the arms were scored.
        if 0 < mind["reviewed"] < mind["survey"]["seen"]:
            snapshots.append(_snapshot(agent.state, stop - 1, played[stop - 1], means[stop - 1]))
            contexts[spell, mind["regime"]] += np.append(mind["features"], 1)
    biases[:] = usual
    return means[np.arange(horizon), played], snapshots, contexts


def _play_pair(rng: Rng, sides: list[np.ndarray], payoffs: np.ndarray, means: np.ndarray) -> Findings:
    """Here all findings are still in units of pay-off."""
    starts, time = (SPELLS * rng.uniform(0.7, 1.4)).astype(int), np.arange(len(means))
    edges = np.append(starts[starts < 0.9 * len(means)], len(means))
    jitter = JITTER * rng.choice([-1, 1], (len(edges) - 1, TEMPERS))
    payoffs = np.ascontiguousarray(payoffs)
    plays = [
        _play(rng, side, payoffs, means, edges, way)
        for side, way in zip(sides, (jitter, -jitter), strict=True)
    ]
    (up, down), snapshots, contexts = zip(*plays, strict=True)
    answering = np.exp(-np.maximum(time - edges[1:, None], 0) / AFTERMATH) * (time >= edges[:-1, None])
    slopes, regrets = (answering @ (down - up))[:, None] / (2 * jitter), means.max(axis=1) - (up + down) / 2
    contexts = sum(contexts) / np.maximum(sum(contexts)[:, :, -1].sum(axis=1), 1)[:, None, None]
    snapshots = np.concatenate([np.empty((0, 2), ROW), *snapshots[0], *snapshots[1]])
    stakes = np.add.reduceat(regrets, edges[:-1])
    return Findings(snapshots, contexts, slopes, stakes, (down - up).sum(), regrets.sum())


def study(rng: Rng, sides: list[np.ndarray], episodes: Episodes, typical: float) -> Findings:
    """`typical` is the share of uniform play's regret that problems like this one have had."""
    pairs = [_play_pair(rng, sides, *both) for both in zip(episodes.payoffs, episodes.means, strict=True)]
    snapshots, contexts, slopes, stakes, differences, regrets = zip(*pairs, strict=True)
    uniform = (episodes.means.max(axis=2) - episodes.means.mean(axis=2)).sum() + 1e-300
    # An episode is measured by the others' regret, since its own would make light of a rare, ruinous one.
    # A little of uniform play's keeps a problem that is all but solved from dominating.
    others, cushion = (sum(regrets) - np.array(regrets)) * len(pairs) / (len(pairs) - 1), 0.01 * uniform
    usual = 0.7 * others + 0.3 * typical * uniform + cushion
    rows = (
        snapshots,
        contexts,
        [*map(np.divide, slopes, usual)],
        [part / (sum(regrets) + cushion) for part in stakes],
    )
    return Findings(
        *map(np.concatenate, rows), (differences / usual).sum(), (sum(regrets) + cushion) / uniform
    )
