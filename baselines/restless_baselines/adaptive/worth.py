"""What a look at an arm is worth beyond what it pays, by rule of thumb. The temper scales both rules."""

import math

from restless_baselines.adaptive.models import NOISE, PERSISTENCE
from restless_baselines.adaptive.records import Record
from restless_gym import inlined


@inlined
def deviations_worth(mind: Record, fitted: Record, arm: Record) -> float:
    """The bonus for the arm's present value, in deviations. It grows with the steps that a look serves."""
    bank, variance = mind.bank, arm.deviation**2
    noise = bank.scale * fitted.constants[NOISE + bank.model]
    # What is seen serves until the episode ends, the signal forgets it, or new uncertainty swamps it.
    forgetting = 4 / (fitted.constants[PERSISTENCE + bank.model] + 1)
    fading = 1 / (mind.left + 1e-9) + forgetting + max(arm.growth, 0.0) / 2
    reward = math.log(1 + 3 / fading * variance / (variance + 4 * noise))
    return 0.4 * math.sqrt(reward * math.sqrt(reward))


@inlined
def offset_worth(mind: Record, fitted: Record, arm: Record) -> float:
    """The bonus for its long-run mean, which lasts, but shows little through noise and a slow signal."""
    bank = mind.bank
    hiding = 1 + fitted.constants[NOISE + bank.model] + 25 * fitted.constants[PERSISTENCE + bank.model]
    lasting = math.log(1 + mind.left * arm.unsettled / (3 * bank.scale * hiding + 1e-300))
    return 1.2 * math.sqrt(arm.unsettled * lasting)
