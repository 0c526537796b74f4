"""Episodes made whole before they are played, so that a trainer can read what the agent cannot."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from restless_gym.jit.compiling import compiled, inlined
from restless_gym.jit.intrinsics import add_products
from restless_gym.jit.memory import aligned_zeros
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.limits import check_memory
from restless_gym.simulator.episodes import Episodes
from restless_gym.simulator.evidence.features import (
    ARM_FEATURES,
    SHARED_FEATURES,
    feature_count,
    write_evidence,
)
from restless_gym.simulator.evidence.network import BIAS, OUTPUT, WIDTH, dot, rectify, score_arms
from restless_gym.simulator.evidence.record import LEVEL, ORIGIN, PULLS, end_step, new_evidence, note_payoff
from restless_gym.simulator.observations import evidence_bytes
from restless_gym.simulator.scenario import Scenario

#: An arm's inputs: what the agent sees of it and of the episode, and then what only the critic sees.
SEEN = ARM_FEATURES + SHARED_FEATURES
INPUTS = SEEN + 5
#: The critic gives a logarithm, which is cut off here.
LARGEST_LOG_COST = 12.0
# The hidden cells of a step and an arm: its mean pay-off, and its gap now, soon and in the long run.
_MEAN, _GAP, _SOON, _LATER, _HIDDEN = range(5)
_SOON_RATE, _LATER_RATE = 1 / 12, 1 / 100
# No one step may outweigh a whole batch.
_LARGEST_GAP = 100.0
_COHORTS = 16


class Steps(NamedTuple):
    """A rollout, with the steps of one episode after those of another."""

    inputs: np.ndarray  # [step, arm, INPUTS]
    chances: np.ndarray  # [step, arm]
    arms: np.ndarray
    gaps: np.ndarray  # of the arms played
    values: np.ndarray  # the discounted gaps that the critic expects from this step on
    costs: np.ndarray  # the discounted gaps after this step, as TD(lambda) estimates them


class _Lanes(NamedTuple):
    payoffs: np.ndarray  # [lane, step, arm]
    hidden: np.ndarray  # [lane, step, arm, cell]
    evidence: np.ndarray
    units: np.ndarray  # [lane]; hidden means are in these units, and measured from the origins
    origins: np.ndarray
    times: np.ndarray
    ends: np.ndarray
    observation: np.ndarray


class Rehearsal:
    """Episodes that are played side by side, at all phases.

    An arm's gap is the best arm's mean pay-off less its own, given the hidden state. That has the same best
    policy as the pay-off, without its noise. Gaps are in units of the regret that is hard to avoid in their
    episode, so that an easy law counts as much as a hard one.
    """

    def __init__(self, scenario: Scenario, n_envs: int, seed: int, branch: int, first_episode: int) -> None:
        horizon, arms = scenario.horizon, scenario.n_arms
        size = n_envs * (40 * horizon * arms + evidence_bytes(scenario))
        check_memory(f"{n_envs:,} whole episodes of {arms:,} arms", size, "lower n_envs, or the horizon")
        self._scenarios = scenario, replace(scenario, process=scenario.process.noiseless())
        self._seed, self._branch, self._next_episode = seed, branch, first_episode
        self._no_evidence = new_evidence(arms)
        self._lanes = _Lanes(
            payoffs=np.empty((n_envs, horizon, arms)),
            hidden=np.empty((n_envs, horizon, arms, _HIDDEN), np.float32),
            evidence=aligned_zeros((n_envs, *self._no_evidence.shape), np.float64),
            units=np.empty(n_envs),
            origins=np.empty(n_envs),
            times=np.empty(n_envs, np.int64),
            ends=np.empty(n_envs, np.int64),
            observation=np.empty(feature_count(arms), np.float32),
        )
        self._start(np.arange(n_envs))
        # First episodes are cut short by different amounts.
        self._lanes.ends[:] = np.maximum(horizon * (np.arange(n_envs) % _COHORTS + 1) // _COHORTS, 1)

    def play(
        self, actor: np.ndarray, critic: np.ndarray, uniforms: np.ndarray, gamma: float, gae_lambda: float
    ) -> Steps:
        """Play a step for each of `uniforms[lane, step]`, except that a lane stops where its episode ends."""
        rows, arms = uniforms.size + 1, self._lanes.payoffs.shape[2]
        inputs, chances = np.empty((rows, arms, INPUTS), np.float32), np.empty((rows, arms), np.float32)
        steps = Steps(inputs, chances, np.empty(rows, np.int64), *np.empty((3, rows), np.float32))
        count = _play(self._lanes, actor, critic, uniforms, gamma, gae_lambda, steps)
        if (ended := np.flatnonzero(self._lanes.times == self._lanes.ends)).size:
            self._start(ended)
        return Steps(*(part[:count] for part in steps))

    def _start(self, which: np.ndarray) -> None:
        lanes, numbers = self._lanes, self._next_episode + np.arange(len(which))
        self._next_episode += len(which)
        keys = episode_keys(self._seed, Stream.TRAINING, numbers, self._branch)
        payoffs, means = (Episodes(each, keys).next_block(each.horizon) for each in self._scenarios)
        lanes.payoffs[which], lanes.evidence[which], lanes.origins[which] = (
            payoffs,
            self._no_evidence,
            means[:, 0, 0],
        )
        lanes.times[which], lanes.ends[which] = 0, payoffs.shape[1]
        for lane, paid, expected in zip(which, payoffs, means, strict=True):
            lanes.units[lane] = _look_ahead(paid, expected, lanes.hidden[lane])


@compiled
def _look_ahead(payoffs: np.ndarray, means: np.ndarray, hidden: np.ndarray) -> float:
    """Fill in one episode's hidden cells, and return its unit."""
    steps, arms = means.shape
    best, totals = np.zeros(steps, np.int64), np.zeros(arms)
    late = luck = 0.0
    for step in range(steps):
        top, luckiest = means[step, 0], payoffs[step, 0]
        for arm in range(arms):
            luckiest = max(luckiest, payoffs[step, arm])
            if means[step, arm] > top:
                top, best[step] = means[step, arm], arm
        late += top - means[step, best[max(step - 4, 0)]]
        luck += luckiest - payoffs[step, best[step]]
        for arm in range(arms):
            totals[arm] += top - means[step, arm]
    # What is hard to avoid: the regret of the best arm, or of an oracle that is a few steps late; a little
    # of uniform play's; and a little of what noise costs even a player who knows the means.
    unit = (min(late, totals.min()) + 0.04 * totals.mean() + 0.05 * luck) / steps or 1.0
    soon, later = np.zeros(arms), np.zeros(arms)
    for step in range(steps - 1, -1, -1):
        for arm in range(arms):
            gap = min((means[step, best[step]] - means[step, arm]) * (1 / unit), _LARGEST_GAP)
            soon[arm] += _SOON_RATE * (gap - soon[arm]) + 1e-9
            later[arm] += _LATER_RATE * (gap - later[arm]) + 1e-9
            hidden[step, arm, _MEAN] = (means[step, arm] - means[0, 0]) * (1 / unit)
            hidden[step, arm, _GAP], hidden[step, arm, _SOON] = gap, soon[arm]
            hidden[step, arm, _LATER] = later[arm]
    return unit


@inlined
def _play(
    lanes: _Lanes,
    actor: np.ndarray,
    critic: np.ndarray,
    uniforms: np.ndarray,
    gamma: float,
    gae_lambda: float,
    steps: Steps,
) -> int:
    """One lane plays all its steps before the next, so that its evidence stays in the processor's cache."""
    row = 0
    for lane in range(len(uniforms)):
        first, evidence = row, lanes.evidence[lane]
        for step in range(min(uniforms.shape[1], lanes.ends[lane] - lanes.times[lane])):
            steps.values[row], time = _consider(lanes, lane, actor, critic, steps, row), lanes.times[lane]
            steps.arms[row] = arm = _sample(steps.chances[row], uniforms[lane, step])
            steps.gaps[row] = lanes.hidden[lane, time, arm, _GAP]
            note_payoff(evidence, arm, lanes.payoffs[lane, time, arm])
            end_step(evidence)
            lanes.times[lane] += 1
            row += 1
        after = (
            _consider(lanes, lane, actor, critic, steps, row) if lanes.times[lane] < lanes.ends[lane] else 0.0
        )
        for back in range(row - 1, first - 1, -1):
            steps.costs[back] = gamma * after
            after = (
                gae_lambda * (steps.gaps[back] + steps.costs[back]) + (1 - gae_lambda) * steps.values[back]
            )
    return row


@inlined
def _consider(
    lanes: _Lanes, lane: int, actor: np.ndarray, critic: np.ndarray, steps: Steps, row: int
) -> float:
    """Write the inputs and the chances of a lane's next step, and return its value."""
    time, inputs, chances = lanes.times[lane], steps.inputs[row], steps.chances[row]
    write_evidence(lanes.evidence[lane], lanes.hidden.shape[1] - time, lanes.observation)
    score_arms(actor, lanes.observation, chances)
    top, total = chances[0], np.float32(0)
    for arm in range(chances.size):
        top = max(top, chances[arm])
    for arm in range(chances.size):
        chances[arm] = np.exp(max(chances[arm] - top, np.float32(-30)))
        total += chances[arm]
    # A step's own expected gap is known exactly, so the critic is left only what comes after.
    expected = 0.0
    for arm in range(chances.size):
        chances[arm] /= total
        expected += chances[arm] * lanes.hidden[lane, time, arm, _GAP]
    _write_inputs(lanes, lane, inputs)
    return expected + math.exp(log_cost(critic, inputs, chances))


@inlined
def _sample(chances: np.ndarray, uniform: float) -> int:
    arm = 0
    while arm < chances.size - 1 and uniform >= chances[arm]:
        uniform -= chances[arm]
        arm += 1
    return arm


@inlined
def _root(value: np.float32) -> np.float32:
    return np.copysign(np.sqrt(abs(value) + np.float32(0.25)) - np.float32(0.5), value) / np.float32(2)


@inlined
def _write_inputs(lanes: _Lanes, lane: int, inputs: np.ndarray) -> None:
    now, evidence, arms = lanes.hidden[lane, lanes.times[lane]], lanes.evidence[lane], len(inputs)
    shift, mean_gap = evidence[-1, ORIGIN] - lanes.origins[lane], np.float32(0)
    for arm in range(arms):
        mean_gap += now[arm, _LATER] / np.float32(arms)
    for arm in range(arms):
        row, own = inputs[arm], evidence[arm]
        for feature in range(ARM_FEATURES):
            row[feature] = lanes.observation[np.uint64(arm * ARM_FEATURES + feature)]
        for feature in range(SHARED_FEATURES):
            row[ARM_FEATURES + feature] = lanes.observation[np.uint64(arms * ARM_FEATURES + feature)]
        error = now[arm, _MEAN] - (own[LEVEL] + shift) / lanes.units[lane] if own[PULLS] else 0.0
        row[SEEN] = _root(np.float32(min(max(error, -_LARGEST_GAP), _LARGEST_GAP)))
        row[SEEN + 1], row[SEEN + 2] = _root(now[arm, _GAP]), _root(now[arm, _SOON])
        row[SEEN + 3], row[SEEN + 4] = _root(now[arm, _LATER]), _root(mean_gap)


@inlined
def log_cost(critic: np.ndarray, inputs: np.ndarray, chances: np.ndarray) -> float:
    """The critic, from its packed layers: of an arm, of the even pool, of the weighed pool, and the last."""
    of_arm, even, weighed, last = critic[0], critic[1], critic[2], critic[3]
    for unit in range(WIDTH):
        even[OUTPUT, unit] = weighed[OUTPUT, unit] = 0.0
    for arm in range(chances.size):
        add_products(of_arm[BIAS], inputs[arm], of_arm, of_arm[OUTPUT])
        share, chance = np.float32(1 / chances.size), chances[arm]
        for unit in range(WIDTH):
            output = max(of_arm[OUTPUT, unit], np.float32(0))
            even[OUTPUT, unit] += share * output
            weighed[OUTPUT, unit] += chance * output
    add_products(even[BIAS], even[OUTPUT], even, last[OUTPUT])
    add_products(last[OUTPUT], weighed[OUTPUT], weighed, last[OUTPUT])
    rectify(last[OUTPUT])
    return min(dot(last[OUTPUT], last[0]) + last[BIAS, 0], LARGEST_LOG_COST)
