"""The forecaster for independent Gaussian arms, which follows the likeliest of the laws in models.py."""

import math

import numpy as np

from restless_baselines.adaptive.evidence import COUNT, NO_EVIDENCE, likeliest, weigh
from restless_baselines.adaptive.filters import A22, D33, VARIANCE, filter_value, foresee, reach
from restless_baselines.adaptive.models import N_MODELS, NOISE, OFFSETS
from restless_baselines.adaptive.records import Record, layout
from restless_gym import inlined

# An arm stuck at one pay-off is evidence on the law for this many pulls. More would drown out the others.
_MOST_REPEATS = 100
# A value this many deviations from its forecast is held back, until the arm's next one bears it out.
_WILD = 5.0

# `looks` counts the pulls of arms left for a while, and `centre` and `spread` are their mean and variance.
# The law in force is chosen afresh when `seen` reaches `due`.
BANK = layout(
    "model seen due",
    "level scale looks centre spread",
    exact=COUNT + 1,
    blurred=COUNT + 1,
    deviances=N_MODELS,
    surprises=VARIANCE + N_MODELS,
    bridge=A22 + N_MODELS,
)
# `scatter` is the arm's squared error over what was foreseen. `streak` counts wild values, with their sign.
ARM = layout("last_pull repeats streak", "last_value scatter", filters=D33 + N_MODELS)


def clear_laws(bank: Record, arms: np.ndarray, survey: Record) -> None:
    bank["exact"] = bank["blurred"] = NO_EVIDENCE
    bank["seen"] = bank["due"] = bank["looks"] = 0
    bank["level"], bank["scale"] = survey["centre"], survey["spread"] ** 2
    arms["last_pull"], arms["scatter"] = -1, 1
    arms["repeats"] = arms["streak"] = arms["last_value"] = 0


@inlined
def forecast_laws(bank: Record, fitted: Record, arm: Record, t: int) -> tuple[float, float]:
    """The arm's mean at step t, and that mean's variance."""
    m, prior = bank.model, 1 + fitted.constants[OFFSETS + bank.model]
    if arm.last_pull < 0:
        return bank.level, bank.scale * prior
    r0, r1, r2 = reach(fitted.transitions, m, t - arm.last_pull)
    mean, change = foresee(arm.filters, m, bank.level, r0, r1, r2)
    return mean, bank.scale * max(prior + change, 0.0)


@inlined
def rested_mean(bank: Record, arm: Record) -> float:
    """The arm's mean at its last pull."""
    return bank.level if arm.last_pull < 0 else foresee(arm.filters, bank.model, bank.level, 1.0, 0.0, 0.0)[0]


@inlined
def offset_variance(bank: Record, fitted: Record, arm: Record) -> float:
    """How little is known of the arm's long-run mean."""
    learnt = arm.filters[D33 + bank.model] if arm.last_pull >= 0 else 0.0
    return bank.scale * max(fitted.constants[OFFSETS + bank.model] + learnt, 0.0)


@inlined
def _filter_and_weigh(bank: Record, fitted: Record, arm: Record, gap: int, value: float) -> None:
    if gap == 0:
        for cell in range(arm.filters.size):
            arm.filters[cell] = 0.0
    if arm.streak > 0 and gap > 4:  # The arm has jumped unseen, so its offset is in doubt again.
        for m in range(N_MODELS):
            arm.filters[D33 + m] += fitted.jump_offsets * (1 + fitted.constants[NOISE + m])
    if gap == 0 or gap > 4:
        bank.looks = min(bank.looks + 1, 500)
        error = value - bank.centre
        bank.centre += error / bank.looks
        bank.spread += (error * (value - bank.centre) - bank.spread) / bank.looks
    filter_value(bank, fitted, arm.filters, gap, value)
    if arm.repeats <= _MOST_REPEATS:
        # Arms are looked at when they may be best, so their spread understates that of all pay-offs.
        spread = fitted.blur_spread * bank.spread * (1 + 2 / bank.looks)
        weigh(bank.exact, bank.surprises, 0.0, 0.0)
        weigh(bank.blurred, bank.surprises, fitted.blur, spread)


@inlined
def teach_laws(
    bank: Record, fitted: Record, arm: Record, survey: Record, pull: Record
) -> tuple[float, float]:
    """Take in a value, and return the mean and variance that were foreseen for it."""
    t, value = pull.time, pull.value
    mean, variance = forecast_laws(bank, fitted, arm, t)
    variance += bank.scale * fitted.constants[NOISE + bank.model]
    youth = 3 / ((bank.seen + 1) * math.sqrt(bank.seen + 1))
    error, foreseen = value - mean, variance + survey.spread**2 * (4e-4 + youth)
    limit = _WILD * survey.slack * math.sqrt(max(arm.scatter, 1.0) * foreseen)
    arm.scatter += 0.03 * (min(error**2 / foreseen, 9 * max(arm.scatter, 1.0)) - arm.scatter) + 1e-30
    side = (error > limit) - (error < -limit)
    arm.streak = arm.streak + side if arm.streak * side > 0 else side
    if abs(arm.streak) == 1:
        return mean, variance
    arm.repeats, arm.last_value = arm.repeats + 1 if value == arm.last_value else 0, value
    if side:
        limit += survey.spread * (1 << min(abs(arm.streak) - 1, 40))
        value = mean + min(max(error, -limit), limit)
    _filter_and_weigh(bank, fitted, arm, t - arm.last_pull if arm.last_pull >= 0 else 0, value)
    arm.last_pull, bank.seen = t, bank.seen + 1
    if bank.seen >= bank.due and bank.spread > 1e-12 * survey.spread**2:  # One look leaves only rounding.
        bank.model, bank.level, bank.scale = likeliest(bank, fitted)
        bank.due = bank.seen + 1 + min(bank.seen // 6, 100)
    return mean, variance
