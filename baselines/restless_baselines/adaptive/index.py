"""An arm's index: its blend, plus what a look at it is worth beyond what it pays.

A look costs the arm's lag. It gains whatever lead the arm turns out to have, until the next look would have
found that. If looks come at the best interval, the two are about equal. The network forecasts the gain, and
two formulas add what Gaussian arms are known to be worth. The temper scales all three.
"""

import math

import numpy as np

from restless_baselines.adaptive.blending import LAWS, STILL, WEIGHTS
from restless_baselines.adaptive.models import NOISE, PERSISTENCE
from restless_baselines.adaptive.network import grown
from restless_baselines.adaptive.records import Record
from restless_baselines.adaptive.temper import AGED, DOUBT, LATER, NOVELTY, PATIENCE, SOON
from restless_gym import inlined

#: The network's outputs after the weights: the gain if the next look is soon and if it is late, and how
#: steeply both rise as the lag closes.
GAINS, STEEPNESS = WEIGHTS, WEIGHTS + 2
#: Between runs of the network, a closing lag raises the gain by at most this, as a logarithm.
MOST_RISE = 2.5


@inlined
def _deviations_worth(mind: Record, fitted: Record, arm: Record) -> float:
    """The bonus for the arm's present value, in deviations. It grows with the steps that a look serves."""
    bank, variance = mind.bank, arm.deviation**2
    noise = bank.scale * fitted.constants[NOISE + bank.model]
    # What is seen serves until the episode ends, the signal forgets it, or new uncertainty swamps it.
    forgetting = 4 / (fitted.constants[PERSISTENCE + bank.model] + 1)
    fading = 1 / (mind.left + 1e-9) + forgetting + max(arm.growth, 0.0) / 2
    reward = math.log(1 + 3 / fading * variance / (variance + 4 * noise))
    return 0.4 * math.sqrt(reward * math.sqrt(reward))


@inlined
def _offset_worth(mind: Record, fitted: Record, arm: Record) -> float:
    """The bonus for its long-run mean, which lasts, but shows little through noise and a slow signal."""
    bank = mind.bank
    hiding = 1 + fitted.constants[NOISE + bank.model] + 25 * fitted.constants[PERSISTENCE + bank.model]
    lasting = math.log(1 + mind.left * arm.unsettled / (3 * bank.scale * hiding + 1e-300))
    return 1.2 * math.sqrt(arm.unsettled * lasting)


@inlined
def lag_of(mind: Record, arm: Record) -> float:
    """How far the arm is behind the bar, plus a deviation."""
    return max(mind.bar - arm.blend, 0.0) + arm.deviation


@inlined
def set_bonuses(mind: Record, fitted: Record, arm: Record, outputs: np.ndarray, age: int) -> None:
    """The network's gains are in units of `arm.lag`."""
    temper, crowd = fitted.tempers[mind.regime], 1 + mind.arms / mind.survey.budget / 12
    # An arm gets old just where its gain is underrated, so with age the gain counts for more.
    soon = (temper[SOON] + temper[AGED] * min(age / 200, 5.0)) * grown(outputs[GAINS])
    arm.gain = (soon + temper[LATER] * grown(outputs[GAINS + 1])) * arm.lag / age
    arm.steepness = grown(outputs[STEEPNESS])
    # Whatever the network says, every arm is played again in the end, and sooner if it has had few visits.
    arm.impatience = 1 / (temper[PATIENCE] * crowd * max(arm.levels.visits, 1.0)) ** 2
    arm.doubt = temper[DOUBT] * _deviations_worth(mind, fitted, arm)
    arm.novelty = temper[NOVELTY] * _offset_worth(mind, fitted, arm)


@inlined
def index_of(mind: Record, arm: Record, t: int, trails: bool) -> float:
    """After `blend`."""
    age, lag = t - arm.last_pull, lag_of(mind, arm)
    # Since the network last ran, the arm has aged and its lag has changed.
    rise = min(arm.steepness * (arm.lag - lag) / (arm.lag + lag), MOST_RISE)
    gain = trails * age * (arm.gain * grown(rise) + lag * min(mind.left, age) * arm.impatience)
    # An arm wrongly thought to have dived would never be played to show it, so a dive is doubted.
    dive = arm.weights[LAWS] * max(min(arm.forecasts[STILL], mind.bank.level) - arm.forecasts[LAWS], 0.0)
    bonus = math.sqrt((arm.doubt * arm.deviation) ** 2 + arm.novelty**2 + gain**2)
    if mind.survey.binary:  # No arm can pay more than 1, so one that has just paid beats one that is unknown.
        bonus = min(bonus, 0.88 * max(1 - arm.blend, 0.0))
    return arm.blend + bonus + dive / 4
