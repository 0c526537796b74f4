"""A trained network as a compiled agent."""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from restless_baselines.classic.records import Arms, Payoffs
from restless_gym import (
    CompiledAgent,
    Problem,
    Scorer,
    arm_network,
    draw_uniform,
    end_step,
    feature_count,
    inlined,
    new_evidence,
    note_payoff,
    score_arms,
    write_evidence,
)

WEIGHTS = Path(__file__).with_name("weights.npz")
_ENDLESS = 10**9
# Among more arms than this, a resting arm keeps its logit until its age has grown by this share.
_MANY_ARMS, _AGEING = 32, 1 / 32
_SHARED_FEATURES = feature_count(0)
_ARM_FEATURES = feature_count(1) - _SHARED_FEATURES


class _State(NamedTuple):
    evidence: np.ndarray
    observation: np.ndarray
    network: np.ndarray
    horizon: int


class _Kept(NamedTuple):
    """The state among many arms."""

    state: _State
    logits: np.ndarray
    played_at: np.ndarray  # -1 for never
    due_at: np.ndarray  # the step from which the logit is too old
    places: np.ndarray  # where the arm is among this step's fresh logits, or -1


@cache
def shipped_weights() -> list[np.ndarray]:
    with np.load(WEIGHTS, allow_pickle=False) as stored:
        return list(stored.values())


@inlined
def _observe(state: _State, t: int) -> None:
    # An agent that is kept on past its horizon must go on exploring.
    steps_left = state.horizon - t if t < state.horizon else _ENDLESS
    write_evidence(state.evidence, steps_left, state.observation)


@inlined
def _draw(logits: np.ndarray, noise: np.ndarray, scores: np.ndarray) -> None:
    for arm in range(scores.size):
        scores[arm] = logits[arm] - math.log(-math.log(draw_uniform(noise)))


@inlined
def _score(state: _State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    _observe(state, t)
    score_arms(state.network, state.observation, scores)
    _draw(scores, noise, scores)


@inlined
def _update(state: _State, t: int, arms: Arms, payoffs: Payoffs) -> None:
    for place in range(len(arms)):
        note_payoff(state.evidence, arms[place], payoffs[place])
    end_step(state.evidence)


@inlined
def _gather_due(kept: _Kept, t: int, observation: np.ndarray) -> int:
    """Shorten the observation to the arms whose logits are due, and count them."""
    count, never_played = 0, -1
    for arm in range(kept.places.size):
        if kept.played_at[arm] < 0 <= never_played:
            kept.places[arm] = never_played  # Such arms all look alike.
        elif t < kept.due_at[arm]:
            kept.places[arm] = -1
        else:
            if kept.played_at[arm] < 0:
                never_played = count
            else:
                kept.due_at[arm] = t + _AGEING * (t - kept.played_at[arm])
            _move(observation, arm, count, _ARM_FEATURES)
            kept.places[arm] = count
            count += 1
    _move(observation, kept.places.size, count, _SHARED_FEATURES)
    return count


@inlined
def _move(observation: np.ndarray, source: int, target: int, features: int) -> None:
    for feature in range(features):
        value = observation[np.uint64(source * _ARM_FEATURES + feature)]
        observation[np.uint64(target * _ARM_FEATURES + feature)] = value


@inlined
def _score_many(kept: _Kept, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    state = kept.state
    _observe(state, t)
    count = _gather_due(kept, t, state.observation)
    score_arms(state.network, state.observation[: count * _ARM_FEATURES + _SHARED_FEATURES], scores[:count])
    for arm in range(scores.size):
        if kept.places[arm] >= 0:
            kept.logits[arm] = scores[kept.places[arm]]
    _draw(kept.logits, noise, scores)


@inlined
def _update_many(kept: _Kept, t: int, arms: Arms, payoffs: Payoffs) -> None:
    _update(kept.state, t, arms, payoffs)
    for arm in arms:
        kept.played_at[arm] = kept.due_at[arm] = t


class Generalist(CompiledAgent):
    """A small network, shared by the arms, that PPO trained on the many laws of RestlessMeta-v0.

    It scores each arm from `observation="evidence"`, which is free of units. Gumbel noise is added to the
    scores, so the best one is a draw from the network's softmax. Among more than 32 arms, to save time, a
    resting arm is scored again only once the time since its last play has grown by 1/32.
    """

    pair = Scorer(_score, _update)

    def start(self, problem: Problem) -> _State | _Kept:
        arms = problem.n_arms
        observation = np.empty(feature_count(arms), np.float32)
        state = _State(new_evidence(arms), observation, arm_network(shipped_weights()), problem.horizon)
        if arms <= _MANY_ARMS:
            self.pair = Generalist.pair
            return state
        self.pair = Scorer(_score_many, _update_many)
        return _Kept(state, np.zeros(arms), np.full(arms, -1.0), np.zeros(arms), np.zeros(arms, np.int64))
