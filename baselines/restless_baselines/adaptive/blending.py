"""An arm's nine forecasts, and their blend."""

import math

import numpy as np

from restless_baselines.adaptive.joint import forecast_joint
from restless_baselines.adaptive.jumps import forecast_jumps
from restless_baselines.adaptive.laws import forecast_laws
from restless_baselines.adaptive.network import grown
from restless_baselines.adaptive.phases import at_phase
from restless_baselines.adaptive.records import Record
from restless_gym import compiled, inlined

# The three forecasters, which also give variances, and the rules of thumb.
LAWS, JUMPS, JOINT, STILL, TIDAL, SLOPING, AVERAGE, IN_STEP, RECENT = range(9)
FORECASTERS, FORECASTS = JOINT + 1, RECENT + 1
# Places among an arm's weights. Those of the forecasts come first.
VARIANCES, FLOOR, WEIGHTS = FORECASTS, FORECASTS + FORECASTERS, FORECASTS + FORECASTERS + 1
#: No arm is known better than to this share of the values' spread.
FINEST = 1e-3
#: The variance, in squared spreads, that a weight of 1 adds to those of the forecasters.
FLOOR_SCALE = 1e-3


@compiled
def forecast(mind: Record, fitted: Record, joint: Record, arm: Record, k: int, t: int) -> None:
    """Bring arm k's forecasts to step t."""
    means, variances, own = arm.forecasts, arm.variances, arm.levels
    law, variances[LAWS] = forecast_laws(mind.bank, fitted, arm.laws, t)
    means[JUMPS], settled, unsettled = forecast_jumps(mind.grid, arm.jumps, t)
    for place in range(JOINT, FORECASTS):
        means[place] = law
    means[LAWS], variances[JUMPS], variances[JOINT] = law, settled + unsettled, variances[LAWS]
    if mind.has_joint:
        rival = mind.earlier if k == mind.latest else mind.latest
        means[JOINT], variances[JOINT] = forecast_joint(joint, fitted, k, rival, t)
    if own.pulls:
        means[STILL], means[TIDAL] = own.rested, own.rested + mind.levels.tide - own.tide
        means[SLOPING] = own.rested + own.slope * min(t - arm.last_pull, 1000)
        means[AVERAGE], means[IN_STEP] = own.average, own.average + mind.levels.excess
        means[RECENT] = means[JOINT] + at_phase(joint, k, t)[2] if joint.period else own.recent
    arm.forecast_at = t


@inlined
def _usable(survey: Record) -> int:
    """How many of the forecasts, from the first, suit the pay-offs."""
    if survey.binary:  # A few values of 0 or 1 are too little for a rule of thumb.
        return FORECASTERS
    # Where most pay-offs tie, the others would follow the commonest and not the mean.
    return 1 if survey.slack > 4 else FORECASTS


@inlined
def set_weights(arm: Record, survey: Record, outputs: np.ndarray, sharpness: float) -> None:
    """Those of the forecasts are made to sum to 1."""
    weights, usable, top, total = arm.weights, _usable(survey), outputs[0], 0.0
    for place in range(usable):
        top = max(top, outputs[place])
    for place in range(WEIGHTS):
        weights[place] = grown(sharpness * (outputs[place] - top) if place < FORECASTS else outputs[place])
    for place in range(usable, FORECASTS):
        weights[place] = 0.0
    for place in range(FORECASTS):
        total += weights[place]
    share = 1 / total
    for place in range(FORECASTS):
        weights[place] *= share
    # As far as the laws are believed, so is their variance, which is sharper than any that is learnt.
    for place in range(VARIANCES, WEIGHTS):
        weights[place] *= 1 - weights[LAWS]
    weights[VARIANCES + LAWS] += weights[LAWS]


@inlined
def blend(arm: Record, survey: Record) -> None:
    mean, variance = arm.forecasts[LAWS], (FINEST**2 + FLOOR_SCALE * arm.weights[FLOOR]) * survey.spread**2
    for place in range(1, FORECASTS):
        mean += arm.weights[place] * (arm.forecasts[place] - arm.forecasts[LAWS])
    for who in range(FORECASTERS):
        variance += arm.weights[VARIANCES + who] * arm.variances[who]
    arm.blend, arm.deviation = mean, math.sqrt(variance)
