"""One episode's evidence, kept in a single array, and how each pay-off adds to it.

The array has a row for each arm, and a last row for the episode as a whole. Pay-offs are held as
their distance from the first one. Every rule here commutes with a change of unit, and none has a threshold
that rounding could tip, so shifting and scaling the pay-offs changes only rounding errors.
"""

import math

import numpy as np

from restless_gym.checks import whole_number
from restless_gym.jit.compiling import inlined
from restless_gym.jit.memory import aligned_zeros
from restless_gym.limits import MAX_ARMS
from restless_gym.simulator.evidence import cycles, drift
from restless_gym.simulator.evidence.cycles import (
    advance_cycles,
    best_cycle,
    correct_cycles,
    forecast_by_cycle,
    start_cycles,
)
from restless_gym.simulator.evidence.drift import (
    Scales,
    advance,
    centre_on,
    correct,
    first_payoff,
    follow,
    forecast,
    weigh,
)
from restless_gym.simulator.evidence.running import TINY, clipped, toward

# The episode's cells.
(
    TIME,
    NOTED,  # pay-offs noted, in all and before this step
    NOTED_BEFORE,
    BUDGET,  # the arms played in the last step
    FORETOLD,  # the pay-offs that had a forecast
    ORIGIN,  # the first pay-off
    LATEST,  # the latest pay-off, and its arm
    LATEST_ARM,
    MOVES,  # how often a pay-off has differed from the one before
    MOVE,  # the geometric mean of those differences
    REPEATS,  # the share of pay-offs that equal their arm's last
    LOWEST,
    HIGHEST,
    TAILS,  # running means of the surprises: how often they are large, their skew, and the alarms
    SKEW,
    ALARMS,
    RETURN_SIZE,  # the same for arms that had been left for a while: their size and their sign
    RETURN_SIGN,
    SCORED,  # the weight of the errors behind the next, and behind each cycle's loss
    DRIFT_LOSS,
    CYCLE_TRUST,  # from 0 to 1: how much better than the drift models the best cycle does
    CYCLE_GAIN,
    PERIOD,
) = range(23)
# An arm's cells.
(
    PULLS,
    FRESH_PULLS,  # the pulls that still speak for its scale
    SEEN_AT,
    LAST_RAW,
    SURPRISE,  # the last pay-off's distance from its forecast, in deviations
    RUN,  # a short running mean of the surprises
    LAST,  # the last pay-off and three running means, with outliers clipped
    FAST,
    SLOW,
    MEAN,
    DRIFT_LEVEL,  # the drift models' forecast, and its deviation
    DRIFT_DEVIATION,
    LEVEL,  # the forecast with the cycle blended in, its own deviation, that of the rest, and its slope
    DOUBT,
    NOISE,
    SLOPE,
    HOPE,  # an upper confidence bound on the level
    RANKED,  # room in which to sort the arms
) = range(18)

# After those cells, a row holds the drift models' part and then the cycles'.
DRIFT = 24
_CYCLES = DRIFT + max(drift.BANK_SIZE, drift.OWN_SIZE)
ROW_SIZE = _CYCLES + max(cycles.BANK_SIZE, cycles.OWN_SIZE)


def new_evidence(n_arms: int) -> np.ndarray:
    """The evidence at the start of an episode, for `note_payoff`, `end_step` and `write_evidence`."""
    evidence = aligned_zeros((whole_number("n_arms", n_arms, 1, MAX_ARMS) + 1, ROW_SIZE), np.float64)
    drift.open_bank(evidence[-1, DRIFT:])
    cycles.open_bank(evidence[-1, _CYCLES:])
    return evidence


@inlined
def note_payoff(evidence: np.ndarray, arm: int, payoff: float) -> None:
    """Note what `arm` paid in this step. Call it for each arm that was played, and then call `end_step`."""
    whole = evidence[-1]
    if not whole[NOTED]:
        whole[ORIGIN] = payoff
    raw, own = payoff - whole[ORIGIN], evidence[arm]
    _note_move(whole, raw)
    if own[PULLS]:
        _learn(evidence, arm, raw)
    else:
        own[LAST] = own[FAST] = own[SLOW] = own[MEAN] = raw
        first_payoff(own[DRIFT:], raw)
        start_cycles(own[_CYCLES:], raw)
        correct_cycles(whole[_CYCLES:], own[_CYCLES:], raw, 0.0, 0.0, 0.0)
    whole[LOWEST], whole[HIGHEST] = min(whole[LOWEST], raw), max(whole[HIGHEST], raw)
    whole[NOTED] += 1
    whole[LATEST], whole[LATEST_ARM] = raw, arm
    own[PULLS] += 1
    own[SEEN_AT], own[LAST_RAW] = whole[TIME], raw


@inlined
def _note_move(whole: np.ndarray, raw: float) -> None:
    """A geometric mean, which neither an outlier nor a run of equal pay-offs can carry off."""
    move = abs(raw - whole[LATEST])
    if move:
        whole[MOVES] += 1
        if whole[MOVE]:
            whole[MOVE] *= clipped(move / whole[MOVE], 1e-4, 1e4) ** max(1 / whole[MOVES], 0.01)
        else:
            whole[MOVE] = move


@inlined
def _fresh_pulls(whole: np.ndarray, own: np.ndarray) -> float:
    """Scales change, so an arm that is left for long comes to share that of the others."""
    return own[FRESH_PULLS] / (1 + ((whole[TIME] - own[SEEN_AT]) / 300) ** 2)


@inlined
def _scales(whole: np.ndarray, own: np.ndarray) -> Scales:
    # The first term stands in for the errors not yet seen, and the last for a rare click.
    share = 1 / (whole[FORETOLD] + 1) ** 2 + 1e-6 + 3e-3 * whole[REPEATS] ** 2
    move, fresh = whole[MOVE], _fresh_pulls(whole, own)
    return Scales(move, share * move * move + TINY, fresh / (fresh + 3))


@inlined
def _learn(evidence: np.ndarray, arm: int, raw: float) -> None:
    """Learn from an arm that has been played before."""
    own, whole = evidence[arm], evidence[-1]
    bank, move = whole[DRIFT:], whole[MOVE]
    age, scales = whole[TIME] - own[SEEN_AT], _scales(whole, own)
    whole[FORETOLD] += 1
    rate = max(1 / whole[FORETOLD], 0.01)
    whole[REPEATS] = toward(whole[REPEATS], raw == own[LAST_RAW], rate)
    deviation = own[DRIFT_DEVIATION] + 0.5 * whole[REPEATS] * move + math.sqrt(scales.floor)
    error = raw - own[DRIFT_LEVEL]
    alarm = _note_surprise(whole, own, error / deviation, age)
    # One wild pay-off is clipped. A second one near it is believed.
    low, high = min(own[DRIFT_LEVEL], own[LAST_RAW]), max(own[DRIFT_LEVEL], own[LAST_RAW])
    own[LAST] = payoff = clipped(raw, low - 4 * deviation, high + 4 * deviation)
    alarm = max(alarm, clipped(abs(payoff - own[DRIFT_LEVEL]) / deviation - 7, 0.0, 1.0))
    for mean, least_rate in ((FAST, 0.25), (SLOW, 0.03), (MEAN, 0.002)):
        moved = toward(own[mean], payoff, max(1 / (own[PULLS] + 1), least_rate))
        own[mean] = clipped(moved, payoff - 100 * move, payoff + 100 * move)

    own[FRESH_PULLS] = min(_fresh_pulls(whole, own) + 1, 40.0)
    rates = (1 / own[FRESH_PULLS], rate)
    weigh(bank, own[DRIFT:], payoff, scales, rates, whole[REPEATS], age == 1, alarm)
    correct(bank, own[DRIFT:], payoff)
    for other in range(len(evidence) - 1):
        if other != arm:
            follow(bank, evidence[other, DRIFT:])

    # Cycles are judged mostly on arms that had been left, where choices depend on them.
    weight, worst = age / (age + 8), 100 * move
    whole[SCORED] = min(whole[SCORED] + weight, 40.0)
    rate, error = weight / whole[SCORED], abs(payoff - own[DRIFT_LEVEL])
    whole[DRIFT_LOSS] = toward(whole[DRIFT_LOSS], min(error, worst), rate)
    correct_cycles(whole[_CYCLES:], own[_CYCLES:], payoff, age, rate, worst)


@inlined
def _note_surprise(whole: np.ndarray, own: np.ndarray, surprise: float, age: float) -> float:
    """Returns the alarm, from 0 to 1: how surely the arm's pay-offs have run off to one side."""
    own[SURPRISE], tame = clipped(surprise, -30.0, 30.0), clipped(surprise, -4.0, 4.0)
    own[RUN] = toward(own[RUN], tame, 0.2)
    alarm, rate = clipped(own[RUN] ** 2 - 0.7, 0.0, 1.0), max(1 / (whole[FORETOLD] + 30), 0.003)
    whole[TAILS] = toward(whole[TAILS], clipped(abs(surprise) - 3, 0.0, 1.0), rate)
    whole[SKEW] = toward(whole[SKEW], tame * abs(tame), rate)
    whole[ALARMS] = toward(whole[ALARMS], alarm, rate)
    rate = 0.1 * (age - 1) / (age + 20)
    whole[RETURN_SIZE] = toward(whole[RETURN_SIZE], abs(tame) - 0.8, rate)
    whole[RETURN_SIGN] = toward(whole[RETURN_SIGN], tame, rate)
    return alarm


@inlined
def end_step(evidence: np.ndarray) -> None:
    """Move on to the next step, and forecast every arm for it."""
    whole = evidence[-1]
    whole[TIME] += 1
    whole[BUDGET], whole[NOTED_BEFORE] = whole[NOTED] - whole[NOTED_BEFORE], whole[NOTED]
    bank, cycle_bank = whole[DRIFT:], whole[_CYCLES:]
    centre_on(bank, evidence[int(whole[LATEST_ARM]), DRIFT:])
    advance_cycles(cycle_bank)
    cycle, loss, whole[PERIOD] = best_cycle(cycle_bank)
    # The best of many periods looks good by luck at first, so both losses start alike.
    alike = whole[MOVE] * (2 / (1 + whole[SCORED]) ** 2 + 1e-3) + math.sqrt(TINY)
    whole[CYCLE_GAIN] = gain = (whole[DRIFT_LOSS] + alike) / (loss + alike)
    whole[CYCLE_TRUST] = trust = clipped(4 * (gain - 1.05), 0.0, 1.0)
    for arm in range(len(evidence) - 1):
        own = evidence[arm]
        if not own[PULLS]:
            continue
        advance(bank, own[DRIFT:])
        level, variance, rest, slope = forecast(bank, own[DRIFT:], _scales(whole, own))
        own[DRIFT_LEVEL], own[DRIFT_DEVIATION] = level, math.sqrt(variance + rest)
        age = whole[TIME] - own[SEEN_AT]
        cyclic, cyclic_variance, cyclic_slope = forecast_by_cycle(cycle_bank, own[_CYCLES:], cycle, age)
        own[LEVEL], own[SLOPE] = toward(level, cyclic, trust), toward(slope, cyclic_slope, trust)
        own[DOUBT] = math.sqrt(toward(variance, cyclic_variance * loss * loss, trust))
        own[NOISE] = math.sqrt(toward(rest, loss * loss, trust))
        own[HOPE] = own[LEVEL] + 1.5 * own[DOUBT]
