"""The recent pay-offs, and the scale on which the forecasters see them.

A pay-off y becomes the value log(1 + bend * x) / bend, where x = (y - origin) / unit. With no bend that is
x, and the greatest bend is close to a logarithm.
"""

import math

import numpy as np

from restless_baselines.adaptive.records import Record, layout
from restless_gym import compiled, inlined

# One observation. `gap` counts the steps since the arm's last, or is 0 for its first. `closes` marks a step's
# last. `error`, `precision` and `wild` are the joint filter's, and `sample` and `weight` are working space.
PULL = layout("time arm gap closes wild", "payoff previous value error precision sample weight")
SURVEY = layout(
    # How many pay-offs come each step, are in the history, and have ever come; and if they take two values.
    "budget count seen binary",
    "origin unit bend "
    "centre spread "  # of all values
    "move "  # the deviation of white noise that would explain an arm's steps
    "slack "  # widens the bounds on outliers, since where most pay-offs tie, the rest all look wild
    "motion "  # the variance of an arm's mean over time, as a multiple of that noise's
    "trend "  # the arms' mean change over the history, in spreads
    "variety",  # how much the arms differ in their moves
)

_BENDS = (0.0, 0.4, 1.5, 6.0, 24.0)
FARTHEST = 1e9


@inlined
def value_of(survey: Record, payoff: float) -> float:
    x = min(max((payoff - survey.origin) / survey.unit, -FARTHEST), FARTHEST)
    return math.log1p(survey.bend * x) / survey.bend if survey.bend * x > 0 else x


@compiled
def _robust(pulls: np.ndarray, slack: float) -> tuple[float, float, float]:
    """The samples' weighted mean and mean deviation, with outliers drawn in, and their root mean square."""
    # The deviation starts low, at a harmonic mean, and grows. From above, a few outliers could hold it up.
    centre, closeness, squares = pulls[-1].sample, 1e-300, 0.0
    for pull in pulls:
        closeness += 1 / abs(pull.sample - centre) if pull.sample != centre else 0.0
    deviation = 2 * pulls.size / closeness
    for turn in range(80):
        limit, shift, total, squares, weights = 3.5 * slack * deviation, 0.0, 0.0, 0.0, 1e-300
        for pull in pulls:
            off = min(max(pull.sample - centre, -limit), limit)
            shift, total = shift + pull.weight * off, total + pull.weight * abs(off)
            squares, weights = squares + pull.weight * off * off, weights + pull.weight
        centre, before, deviation = centre + shift / weights, deviation, total / weights
        if turn > 0 and abs(deviation - before) <= 0.05 * before:
            break
    return centre, deviation, math.sqrt(squares / weights)


@compiled
def _weigh_evenly(pulls: np.ndarray, arms: np.ndarray) -> tuple[float, float, float, bool]:
    """Make the pay-offs the samples, weighted so that arms count about equally however often they are played.

    Returns the lowest, the highest, the odds that an arm repeats its pay-off, and if all are at the ends.
    """
    lowest, highest, ties, changes, binary = math.inf, -math.inf, 0, 1, True
    for arm in arms:
        arm.total = 10.0
    for pull in pulls:
        pull.sample, pull.weight = pull.payoff, min(pull.gap, 20) if pull.gap else 20
        arms[pull.arm].total += pull.weight
        lowest, highest = min(lowest, pull.payoff), max(highest, pull.payoff)
        ties += pull.gap > 0 and pull.payoff == pull.previous
        changes += pull.gap > 0 and pull.payoff != pull.previous
    for pull in pulls:
        pull.weight /= arms[pull.arm].total
        binary = binary and (pull.payoff == lowest or pull.payoff == highest)
    return lowest, highest, ties / changes, binary


@compiled
def _misfit(pulls: np.ndarray, arms: np.ndarray, origin: float, slope: float, longest: float) -> float:
    """How badly the arms' steps fit sizes in proportion to 1 + slope * (pay-off - origin), in nats."""
    for arm in arms:
        arm.count = arm.total = 0.0
    misfit, product, steps, turns, rose = 0.0, 1.0, 0, 1, False
    for pull in pulls:
        step = abs(pull.payoff - pull.previous)
        if pull.gap == 1 and step < longest:
            size = 1 + min(slope * max((pull.payoff + pull.previous) / 2 - origin, 0.0), FARTHEST)
            arms[pull.arm].count += 1
            arms[pull.arm].total += step / size
            product *= size
            rises = pull.payoff > pull.previous
            steps, turns, rose = steps + 1, turns + (rises != rose), rises
            if product > 1e200:
                misfit, product = misfit + math.log(product), 1.0
    for arm in arms:
        misfit += arm.count * math.log(arm.total) if arm.total else 0.0
    # On a smooth path, a run of steps one way is little more evidence than one step.
    toll = (5 + 0.004 * pulls.size) * min(max(steps / turns / 3, 1.0), 30.0)
    return misfit + math.log(product) + toll * (slope > 0)


@compiled
def _measure(survey: Record, pulls: np.ndarray, arms: np.ndarray) -> None:
    """Give the pay-offs their values and size those up, after `_weigh_evenly`."""
    for pull in pulls:
        pull.sample = pull.value = value_of(survey, pull.payoff)
    centre, _, spread = _robust(pulls, survey.slack)
    spread, reach = max(spread, 1e-3), 4 * survey.slack * max(spread, 1e-3)
    for arm in arms:
        arm.count = arm.total = 0.0
    squares = trend = weights = 0.0
    for pull in pulls:
        now = min(max(pull.value - centre, -reach), reach)
        before = min(max(value_of(survey, pull.previous) - centre, -reach), reach) if pull.gap else now
        pull.sample, pull.weight = (now - before) / math.sqrt(2), 1 / pull.gap**2 if pull.gap else 0.0
        squares, trend, weights = squares + now * now, trend + now - before, weights + pull.weight
        arms[pull.arm].count += 1
        arms[pull.arm].total += now
    move, freedom = _robust(pulls, survey.slack)[2], 1e-9
    move = max(math.sqrt((weights * move**2 + 0.3 * spread**2) / (weights + 0.3)), 1e-3 * spread)
    for arm in arms:
        squares, freedom = squares - arm.total**2 / (arm.count + 1e-9), freedom + max(arm.count - 1, 0.0)
        arm.count, arm.total = 3.0, 3 * move
    for pull in pulls:
        arms[pull.arm].count += pull.weight
        arms[pull.arm].total += pull.weight * 1.25 * abs(pull.sample)
    variety = known = 0.0
    for arm in arms:
        arm.move, weight = arm.total / arm.count, (arm.count - 3) / (arm.count + 20)
        variety, known = variety + weight * abs(arm.move - move) / (arm.move + move), known + weight
    survey.centre, survey.spread, survey.move, survey.variety = centre, spread, move, variety / (known + 0.5)
    survey.motion = min(max(squares / freedom / move**2 - 1.1, 0.0), 10.0)
    survey.trend = min(max(trend / arms.size / spread * max(1 - (move / spread) ** 2, 0.0), -1.5), 1.5)


def take_survey(survey: Record, pulls: np.ndarray, arms: np.ndarray) -> bool:
    """Size up the history, and give each pay-off in it its value. Returns whether the scale changed."""
    lowest, highest, ties, binary = _weigh_evenly(pulls, arms)
    survey["slack"], changed = 1 + 2 * ties, False
    if lowest < highest:
        scale, gain = ((lowest, highest - lowest, 0.0), 0.0) if binary else _best_scale(survey, pulls, arms)
        (origin, unit, _), old = scale, (survey["origin"], survey["unit"], survey["bend"])
        near = 0.05 * unit < old[1] < 20 * unit and abs(origin - old[0]) < 100 * unit
        # A change costs a replay of the history, so it needs a good reason once there is much of that.
        changed = scale != old if binary else survey["binary"] or not near or gain > 3 or survey["seen"] < 25
        if changed:
            survey["origin"], survey["unit"], survey["bend"], survey["binary"] = *scale, binary
    _measure(survey, pulls, arms)
    return bool(changed)


def _best_scale(survey: Record, pulls: np.ndarray, arms: np.ndarray) -> tuple[tuple[float, ...], float]:
    """The origin, unit and bend that best even out the arms' steps, and their gain over those in force."""
    centre, deviation, _ = _robust(pulls, survey["slack"])
    payoffs = pulls["payoff"]
    origin = payoffs.min(initial=centre - deviation, where=payoffs > centre - 4 * deviation)
    unit = centre - origin
    if not unit > 0:  # The pay-offs differ only in their last digits.
        return (origin, np.ptp(payoffs), 0.0), 0.0
    bends = _BENDS if survey["slack"] < 4 and survey["seen"] >= 16 else _BENDS[:1]
    # Spikes are no reason to bend, so steps far longer than most are left out.
    steps = np.abs(payoffs - pulls["previous"])[:: 1 + len(pulls) // 256]
    longest = 6 * survey["slack"] * np.partition(steps, 2 * len(steps) // 3)[2 * len(steps) // 3]
    least, bend = min((_misfit(pulls, arms, origin, bend / unit, longest), bend) for bend in bends)
    if bend == survey["bend"] == 0:
        return (origin, unit, bend), 0.0
    misfit = _misfit(pulls, arms, survey["origin"], survey["bend"] / (survey["unit"] or unit), longest)
    return (origin, unit, bend), misfit - least - 0.004 * pulls.size
