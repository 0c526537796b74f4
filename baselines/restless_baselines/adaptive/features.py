"""What the network reads. No feature has a unit, and each is scaled so that a change of 1 just matters."""

import math

from restless_baselines.adaptive.blending import FORECASTERS, FORECASTS, JOINT, JUMPS, LAWS
from restless_baselines.adaptive.joint import LEVELS
from restless_baselines.adaptive.jumps import forecast_jumps
from restless_baselines.adaptive.models import NOISE, OFFSETS, PERSISTENCE, SMOOTHNESS
from restless_baselines.adaptive.network import squash
from restless_baselines.adaptive.phases import at_phase
from restless_baselines.adaptive.records import Record
from restless_baselines.adaptive.temper import PERIODIC
from restless_gym import inlined

#: No count of steps, past or to come, matters beyond this. So the agent is the same at any horizon.
LONG = 4000


@inlined
def describe_problem(mind: Record, fitted: Record, joint: Record) -> None:
    survey, bank, track, levels, features = mind.survey, mind.bank, mind.track, mind.levels, mind.features
    unit, law = 1 / survey.spread, bank.model
    told = (
        mind.left / 10,
        min(survey.seen / survey.budget, 1.0 * LONG) / 10,
        min(mind.arms / survey.budget, 60.0),
        # The pay-offs.
        1.0 * survey.binary,
        10 * survey.centre * survey.binary,
        10 * survey.bend * survey.spread,
        100 * survey.move * unit,
        10 * survey.motion,
        5 * survey.trend,
        20 * survey.variety,
        5 * (survey.slack - 1),
        # The law in force, and the jumps.
        3 * math.sqrt(bank.scale) * unit,
        500 * fitted.constants[NOISE + law],
        fitted.constants[PERSISTENCE + law],
        10 * fitted.constants[OFFSETS + law],
        fitted.constants[SMOOTHNESS + law],
        1.0 * mind.grid.best,
        3 * mind.grid.spread * unit,
        # The tide, and the blend's record.
        3 * min(max(levels.tide * unit, -5.0), 5.0),
        min(10 * levels.rise * unit, 50.0),
        3 * levels.excess * unit,
        track.returns,
        10 * track.unrest,
        10 * track.bias,
        30 * track.wins,
        100 * track.switching,
        30 * track.usual,
        300 * track.high,
        300 * track.low,
        1.0 * mind.has_joint,
        1.0 * joint.cycles,
    )
    for place in range(len(told)):
        features[place] = told[place]
    place = len(told)
    for row in range(2):
        for who in range(FORECASTERS):
            features[place] = track.deficits[row, who]
            place += 1
        usual = track.misses[row, LAWS] + 1e-9
        for rival in range(1, FORECASTS):
            features[place] = 40 * (track.misses[row, rival] - usual) / (track.misses[row, rival] + usual)
            place += 1
    for level in range(LEVELS):
        # The joint filter's variances: of the common part, of an arm's own, and of the common cycles.
        common, own = joint.drifts[1, level], joint.drifts[0, level]
        features[place], features[place + 1] = 10 * common, 10 * own
        features[place + 2] = 1e4 * joint.drift[joint.arms * joint.block + level] * unit**2
        place += 3
    features[place], features[place + 1] = 10 * joint.white, 10 * joint.offsets
    squash(features)


@inlined
def describe_arm(mind: Record, fitted: Record, joint: Record, arm: Record, k: int, t: int) -> None:
    """After the arm's forecasts have been brought to step t, and blended."""
    survey, own, track, features = mind.survey, arm.levels, arm.track, arm.features
    unit, variance, periodic = 1 / survey.spread, arm.variances[LAWS], mind.regime == PERIODIC
    periods, pulls, error = at_phase(joint, k, t) if periodic else (0.0, 0.0, 0.0)
    told = (
        1.0 * min(t - arm.last_pull, LONG),
        own.pulls,
        own.visits,
        min(own.run, 300.0),
        min(own.rest, 1.0 * LONG),
        min(mind.left / (t - arm.last_pull), 10.0),
        # How well the arm is known, and how it moves.
        1e5 * variance * unit**2,
        1e3 * arm.growth,
        1e4 * arm.unsettled * unit**2,
        1e3 * arm.variances[JUMPS] * unit**2,
        1e3 * forecast_jumps(mind.grid, arm.jumps, t)[1] * unit**2,
        1e4 * arm.variances[JOINT] * unit**2,
        4 * arm.move / survey.move,
        5 * joint.loudness[k * mind.has_joint],
        5 * joint.sizes[k * mind.has_joint],
        20 * own.scatter * unit,
        # Where it stands.
        20 * (mind.bar - arm.blend) * unit,
        20 * (mind.bar - arm.forecasts[JOINT]) * unit,
        3 * (mind.bar - survey.centre) * unit,
        3 * (arm.forecasts[LAWS] - survey.centre) * unit,
        5 * (own.peak - mind.bar) * unit * (own.pulls > 0),
        2 * (mind.bar - arm.blend) / math.sqrt(variance + 1e-6 * survey.spread**2),
        10 * (mind.bar - track.bar) * unit * (own.pulls > 0),
        0.1 * min(t - track.led_at, LONG),
        0.1 * min(t - mind.led_since, LONG),
        # How far ahead it was found to be on its returns.
        10 * track.lead,
        10 * track.usual_lead,
        10 * track.best_lead,
        20 * track.lead_change,
        # What is known of it at this phase.
        1.0 * periodic * joint.period,
        periods,
        pulls,
        20 * abs(error) * unit,
        periodic * mind.left / max(joint.period, 1),
        # How its forecasts have done.
        1.0 * min(max(arm.laws.streak, -3), 3),
        track.surprise,
        track.excess * math.sqrt(min(own.run, 12.0)),
        5 * track.unrest,
        5 * track.bias,
        20 * track.wins,
    )
    for place in range(len(told)):
        features[place] = told[place]
    sharpness = 4 / math.sqrt(variance + 0.1 * arm.move**2)
    for rival in range(1, FORECASTS):
        features[len(told) + rival - 1] = (arm.forecasts[rival] - arm.forecasts[LAWS]) * sharpness
    squash(features)
