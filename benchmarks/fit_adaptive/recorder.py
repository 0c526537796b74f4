"""An `adaptive` that notes, at each step, which arms lead and what it believed of one of the others."""

from typing import NamedTuple

import numpy as np

import restless_gym as rg
from restless_baselines.adaptive.agent import Adaptive
from restless_baselines.adaptive.blending import FORECASTERS, FORECASTS, LAWS
from restless_baselines.adaptive.index import lag_of
from restless_baselines.adaptive.learning import update
from restless_baselines.adaptive.network import OWN, SHARED
from restless_baselines.adaptive.phases import at_phase
from restless_baselines.adaptive.records import Record, layout
from restless_baselines.adaptive.scoring import score
from restless_baselines.adaptive.state import State, new_state
from restless_baselines.adaptive.temper import PERIODIC

# A note is of two arms: the other, and then the leader. Forecasts are in spreads, from the leader's by the
# laws. `truth` and `gains` are filled in afterwards, and so are the weights of the three losses.
NOTE = np.dtype(
    [
        ("shared", np.float32, SHARED),
        ("own", np.float32, (2, OWN)),
        ("forecasts", np.float32, (2, FORECASTS)),
        ("variances", np.float32, (2, FORECASTERS)),
        ("truth", np.float32),  # the other's true lead
        ("gains", np.float32, 2),  # of a look at it, in the lags that it had when the network ran
        ("weights", np.float32, 3),
        ("binary", np.float32),
        ("ageing", np.float32),  # the factor on its age since then
        ("closing", np.float32),  # and how much its lag has closed
    ]
)
STEP = layout(
    "leader second regime "  # the two best-believed arms
    "period "  # or 0 outside the periodic regime
    "arm age",  # the other arm of the note, or -1 if there is no note
    "first next believed "  # those three arms' blends, as pay-offs
    "worth "  # the pay-off that the other's lag stood for when the network ran
    "periods "  # since the other arm's last pull at this phase
    "gain "  # what the agent expected, in those lags
    "origin unit bend spread",  # the survey's
)


class Log(NamedTuple):
    state: State
    steps: np.ndarray
    notes: np.ndarray


@rg.inlined
def _payoff(survey: Record, value: float) -> float:
    bent = survey.bend * value
    return survey.origin + survey.unit * (np.expm1(min(bent, 30.0)) / survey.bend if bent > 0 else value)


@rg.inlined
def _note_arm(note: Record, side: int, arm: Record, zero: float, spread: float) -> None:
    for place in range(OWN):
        note.own[side, place] = arm.features[place]
    for place in range(FORECASTS):
        note.forecasts[side, place] = (arm.forecasts[place] - zero) / spread
    for place in range(FORECASTERS):
        note.variances[side, place] = arm.variances[place] / spread**2


@rg.inlined
def _score_and_note(log: Log, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    score(log.state, t, noise, scores)
    mind, arms, step, note = log.state.mind[0], log.state.arms, log.steps[t], log.notes[t]
    survey, first, second, k = mind.survey, -np.inf, -np.inf, rg.draw_below(noise, arms.size - 1)
    step.arm, step.leader, step.second, step.regime = -1, 0, 0, mind.regime
    for j in range(arms.size):
        if arms[j].blend > first and arms[j].last_pull >= 0:
            first, second, step.leader, step.second = arms[j].blend, first, j, step.leader
        elif arms[j].blend > second and arms[j].last_pull >= 0:
            second, step.second = arms[j].blend, j
    k += k >= step.leader
    step.first, step.next = _payoff(survey, first), _payoff(survey, second)
    arm, leader = arms[k], arms[step.leader]
    if survey.unit == 0 or arm.forecast_at != t or leader.forecast_at != t:
        return
    for place in range(SHARED):
        note.shared[place] = mind.features[place]
    _note_arm(note, 0, arm, leader.forecasts[LAWS], survey.spread)
    _note_arm(note, 1, leader, leader.forecasts[LAWS], survey.spread)
    step.arm, step.age, lag = k, t - arm.last_pull, lag_of(mind, arm)
    note.binary, note.closing = survey.binary, (arm.lag - lag) / (arm.lag + lag)
    step.period = log.state.joint[0].period * (mind.regime == PERIODIC and arm.weighed_at == t)
    step.periods = max(at_phase(log.state.joint[0], k, t)[0], 1.0) if step.period else 0.0
    note.ageing = step.age / max(arm.weighed_at - arm.last_pull, 1)
    step.believed, step.gain = _payoff(survey, arm.blend), arm.gain * step.age / arm.lag
    step.worth = (_payoff(survey, arm.blend + lag) - step.believed) * arm.lag / lag
    step.origin, step.unit, step.bend, step.spread = survey.origin, survey.unit, survey.bend, survey.spread


@rg.inlined
def _update(log: Log, t: int, arms: np.ndarray, payoffs: np.ndarray) -> None:
    update(log.state, t, arms, payoffs)


class Recorder(Adaptive):
    pair = rg.Scorer(_score_and_note, _update)

    def __init__(self, fitted: np.ndarray) -> None:
        self.fitted = fitted

    def start(self, problem: rg.Problem) -> Log:
        steps = problem.horizon
        self.log = Log(new_state(problem, self.fitted), np.empty(steps, STEP), np.empty(steps, NOTE))
        return self.log

    def review(self, log: Log, t: int) -> int:
        return super().review(log.state, t)
