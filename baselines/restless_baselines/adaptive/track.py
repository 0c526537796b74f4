"""The track record of the forecasts, from which the network tells how far to trust each."""

import math

from restless_baselines.adaptive.blending import FORECASTERS, FORECASTS
from restless_baselines.adaptive.records import Record, layout
from restless_gym import inlined

# Errors are those of the blend, in deviations. A return is a pull of an arm that the last step did not play.
# Of returns: their count, their errors' excess in size and their mean, and the share that beat the bar.
_RETURNS = "returns unrest bias wins"
TRACK = layout(
    "alarms",  # wholly unexpected pay-offs since the latest review
    f"{_RETURNS} "
    "switching "  # the share of pulls that are returns
    "usual high low",  # over all other pulls: the mean size of an error, and the shares that are far off
    # What each forecaster foresaw for the latest value.
    means=FORECASTERS,
    variances=FORECASTERS,
    # By how much log loss each is behind the best: over all pulls, and over returns alone.
    deficits=(2, FORECASTERS),
    # Each forecast's mean absolute error on returns, lately and in the long run.
    misses=(2, FORECASTS),
)
# `surprise` is the latest error, and `excess` the mean of the latest few of this visit.
# A lead is a value less the bar, in spreads. `bar` is that at its last pull, and `led_at` when it last led.
ARM = layout("led_at", f"{_RETURNS} surprise excess bar lead usual_lead best_lead lead_change")

OVERALL, ON_RETURNS = range(2)
# Deficits fade, and are capped, so that a change of law is followed.
_KEPT, _MOST_DEFICIT = (0.997, 0.98), 12.0


@inlined
def _density(survey: Record, error: float, variance: float) -> float:
    if survey.binary:
        return 1.01 - min(abs(error), 1.0)
    # Student's density with a floor. Where many pay-offs tie, it is made wider.
    variance = survey.slack * variance + 6e-4 * survey.spread**2
    return survey.spread / (math.sqrt(variance) * (1 + error * error / (7 * variance)) ** 4) + 0.003


@inlined
def _judge(track: Record, survey: Record, pull: Record) -> None:
    for who in range(FORECASTERS):
        loss = -math.log(_density(survey, pull.value - track.means[who], track.variances[who]))
        # A forecast for an arm that was just played is easy, and seldom sways a choice.
        weight = 0.4 if pull.gap == 1 else 1.2
        track.deficits[OVERALL, who] = _KEPT[OVERALL] * track.deficits[OVERALL, who] + weight * loss
        if pull.gap != 1:
            track.deficits[ON_RETURNS, who] = _KEPT[ON_RETURNS] * track.deficits[ON_RETURNS, who] + loss
    for row in range(2):
        least = min(track.deficits[row, 0], track.deficits[row, 1], track.deficits[row, 2])
        for who in range(FORECASTERS):
            track.deficits[row, who] = min(track.deficits[row, who] - least, _MOST_DEFICIT)


@inlined
def _note_return(whose: Record, error: float, wins: bool, memory: float) -> None:
    whose.returns = min(whose.returns + 1, 1000)
    rate = 1 / (min(whose.returns, memory) + 2)
    whose.unrest += rate * (1.25 * abs(error) - 1 - whose.unrest)
    whose.bias += rate * (error - whose.bias)
    whose.wins += rate * (wins - whose.wins)


@inlined
def _note_lead(own: Record, lead: float) -> None:
    rate = 1 / max(min(own.returns, 6), 1)
    own.lead_change += rate * (abs(lead - own.lead) * (own.returns > 1) - own.lead_change)
    own.lead, own.usual_lead = lead, own.usual_lead + rate * (lead - own.usual_lead)
    own.best_lead = max(lead, own.best_lead + rate * rate * (lead - own.best_lead))


@inlined
def keep_track(track: Record, arm: Record, survey: Record, pull: Record, bar: float) -> None:
    """Note how the arm's forecasts did. `bar` is the mean that an arm had to beat."""
    own, value = arm.track, pull.value
    own.bar = bar
    deviation = math.sqrt(arm.deviation**2 + arm.move**2)
    error = (value - arm.blend) / deviation
    far = max(abs(value - survey.centre) / survey.spread, abs(error)) > 6 * survey.slack
    track.alarms += far or (survey.binary != 0 and value * (1 - value) != 0)
    own.surprise = error = min(max(error, -6.0), 6.0)
    own.excess += (error - own.excess) / min(arm.levels.run, 12)
    track.switching += 0.01 * ((pull.gap > 1) - track.switching) + 1e-30
    _judge(track, survey, pull)
    if pull.gap == 1:
        track.usual += 0.02 * (abs(error) - track.usual) + 1e-30
        track.high += 0.003 * ((error > 3) - track.high) + 1e-30
        track.low += 0.003 * ((error < -3) - track.low) + 1e-30
    elif pull.gap > 1:
        _note_return(own, error, value > bar, 10.0)
        _note_return(track, error, value > bar, 100.0)
        _note_lead(own, min(max((value - bar) / survey.spread, -6.0), 6.0))
        lately, ever = 1 / min(track.returns + 1, 12), 1 / min(track.returns + 1, 200)
        for place in range(FORECASTS):
            miss = min(abs(value - arm.forecasts[place]) / deviation, 8.0) + 0.01
            track.misses[0, place] += lately * (miss - track.misses[0, place])
            track.misses[1, place] += ever * (miss - track.misses[1, place])
