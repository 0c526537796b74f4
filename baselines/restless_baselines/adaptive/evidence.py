"""Which candidate law fits best, and at what level and scale.

The exact likelihood is a poor judge when no law is right. On very smooth paths it turns on errors in
the fifth decimal place, one step ahead, and picks laws that are wildly wrong a hundred steps ahead.
So the judge is a blurred likelihood, blind to errors too small to sway a choice. The exact one, which
learns smoothness much sooner, gets a say that grows only as the logarithm of its evidence.
"""

import math

import numpy as np

from restless_baselines.adaptive.filters import EU, EX, VARIANCE
from restless_baselines.adaptive.models import N_MODELS, PENALTY
from restless_baselines.adaptive.records import Record
from restless_gym import compiled, inlined

# Sums of products of the two surprises, over their variance. The product of those variances is
# PRODUCT * exp(LOGS), so that a step takes no logarithm. COUNT is one number for all models.
XX, XU, UU, PRODUCT, LOGS, COUNT = range(0, 6 * N_MODELS, N_MODELS)

# The evidence is halved whenever it reaches this many pay-offs, so that a change of law is followed.
_MEMORY = 4096

NO_EVIDENCE = np.r_[np.zeros(PRODUCT), np.ones(N_MODELS), np.zeros(N_MODELS + 1)]


@compiled
def weigh(sums: np.ndarray, surprises: np.ndarray, blur: float, spread: float) -> None:
    """Add one value's surprises. The blur's variance is a share of the signal's, which is about `spread`."""
    for m in range(N_MODELS):
        ex, eu, variance = surprises[EX + m], surprises[EU + m], surprises[VARIANCE + m] + blur
        precision = 1 / variance
        sums[XX + m] += (ex * ex + blur * spread) * precision
        sums[XU + m] += ex * precision * eu
        sums[UU + m] += eu * precision * eu
        sums[PRODUCT + m] *= variance
    sums[COUNT] += 1
    if int(sums[COUNT]) % 16 == 0:  # Sixteen of the least variance cannot underflow a tidy product.
        _tidy(sums)
    if sums[COUNT] >= _MEMORY:
        _forget_half(sums)


@inlined
def _tidy(sums: np.ndarray) -> None:
    for m in range(N_MODELS):
        if not 1e-100 < sums[PRODUCT + m] < 1e100:
            sums[LOGS + m] += math.log(sums[PRODUCT + m])
            sums[PRODUCT + m] = 1


@inlined
def _forget_half(sums: np.ndarray) -> None:
    """Halve the evidence on the law and the scale. That on the level comes early, and is kept."""
    for m in range(N_MODELS):
        sums[XX + m] -= _residual(sums, m) / 2
        sums[LOGS + m] = (sums[LOGS + m] + math.log(sums[PRODUCT + m])) / 2
        sums[PRODUCT + m] = 1
    sums[COUNT] /= 2


@inlined
def _residual(sums: np.ndarray, m: int) -> float:
    """The weighted sum of squares left at the best level, kept clear of rounding."""
    return max(sums[XX + m] - sums[XU + m] * (sums[XU + m] / sums[UU + m]), 1e-12 * sums[XX + m])


@inlined
def deviance(sums: np.ndarray, m: int) -> float:
    """Minus twice the log-likelihood, with the level and the scale integrated out, up to a constant."""
    volume = sums[LOGS + m] + math.log(sums[PRODUCT + m] * sums[UU + m])
    return (sums[COUNT] - 1) * math.log(_residual(sums, m) + 1e-200) + volume


@compiled
def likeliest(bank: Record, fitted: Record) -> tuple[int, float, float]:
    """The best model, its level, and its scale as a variance.

    The exact deviance counts in full up to about `exact_say`.
    """
    sums, least, exact_say = bank.blurred, math.inf, fitted.exact_say
    for m in range(N_MODELS):
        bank.deviances[m] = deviance(bank.exact, m)
        least = min(least, bank.deviances[m])
    best, lowest = 0, math.inf
    for m in range(N_MODELS):
        total = fitted.constants[PENALTY + m] + deviance(sums, m)
        total += exact_say * math.log(1 + (bank.deviances[m] - least) / exact_say)
        if total < lowest - 1e-6:  # Rounding must not settle a tie.
            best, lowest = m, total
    # The exact scale is the sharper where the law is right, but collapses where it is too rough.
    blurred, exact = _residual(sums, best), _residual(bank.exact, best)
    scale = blurred**0.75 * min(max(exact, blurred / 3), 3 * blurred) ** 0.25 / max(sums[COUNT] - 1, 1)
    return best, sums[XU + best] / sums[UU + best], scale
