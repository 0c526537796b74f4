"""Rules of thumb for an arm's level, which assume no law, and so hold up where every law is wrong."""

from restless_baselines.adaptive.records import Record, layout
from restless_gym import inlined

LEVELS = layout(
    reals="tide lowest "  # the sum of the moves of the arms in play, and the least that it has been
    "rise "  # the greatest recent rise, of the tide or of an arm while it was left
    "excess"  # of the latest values over their arms' averages
)
ARM = layout(
    reals="pulls visits run rest "  # `run` counts the latest visit's pulls, and `rest` the steps before it
    "rested tide "  # the arm's mean after its last pull, and the tide then
    "slope span "  # that mean's change a step, over so many steps
    "average scatter weight "  # of its values in the long run
    "recent peak"  # the mean of the visit's latest values, and a slowly fading record
)


@inlined
def teach_levels(levels: Record, arm: Record, survey: Record, gap: int, value: float, rested: float) -> None:
    """Take in a value that came `gap` steps after the arm's last, and the mean that the arm now has."""
    if arm.pulls == 0:
        arm.rested, arm.average, arm.peak, gap = rested, value, value, 0
    if gap != 1:
        arm.visits, arm.run, arm.rest = min(arm.visits + 1, 300), 0, gap
    arm.pulls, arm.run, step = min(arm.pulls + 1, 2000), arm.run + 1, rested - arm.rested
    # An arm's mean is still settling for some pulls after a return, which is no move of the tide.
    if arm.run > 4 and not survey.binary:
        levels.tide += step / survey.budget
    levels.lowest = min(levels.lowest + 1e-4 * (levels.tide - levels.lowest), levels.tide)
    levels.rise = max(0.997 * levels.rise, levels.tide - levels.lowest, step if gap > 4 else 0.0, 1e-30)
    arm.rested, arm.tide, arm.span = rested, levels.tide, min(arm.span, 300) + gap
    arm.slope += (step - arm.slope * gap) / (arm.span + 10)
    # Arms are played while they are high, so a value after a rest counts for more.
    weight, excess = min(max(gap, 1), 10), value - arm.average
    arm.weight = min(arm.weight + weight, 2000)
    arm.average += weight / arm.weight * excess
    arm.scatter += weight / arm.weight * (abs(excess) - arm.scatter)
    levels.excess += 0.6 * (excess - levels.excess)
    arm.recent += (value - arm.recent) / min(arm.run, 8)
    arm.peak = max(value, arm.peak + 0.01 * (arm.average - arm.peak))
