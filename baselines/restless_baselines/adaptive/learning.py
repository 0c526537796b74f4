"""What the agent learns from each pay-off."""

import numpy as np

from restless_baselines.adaptive.blending import JOINT, JUMPS, LAWS, blend, forecast
from restless_baselines.adaptive.joint import MOST_ARMS, teach_joint
from restless_baselines.adaptive.jumps import teach_jumps
from restless_baselines.adaptive.laws import rested_mean, teach_laws
from restless_baselines.adaptive.levels import teach_levels
from restless_baselines.adaptive.records import Record
from restless_baselines.adaptive.state import DUE, State
from restless_baselines.adaptive.survey import value_of
from restless_baselines.adaptive.track import keep_track
from restless_gym import compiled, inlined

# The network runs this often for an arm that stays in play without a surprise.
_RUN_KEPT = 4


@compiled
def teach_arm(mind: Record, fitted: Record, arm: Record, pull: Record) -> None:
    """Show a value to the laws, and to the rules of thumb that build on them."""
    survey = mind.survey
    mean, mind.track.variances[LAWS] = teach_laws(mind.bank, fitted, arm.laws, survey, pull)
    reach = 4 * survey.slack * survey.spread
    tamed = min(max(pull.value, mean - reach), mean + reach)
    teach_levels(mind.levels, arm.levels, survey, pull.gap, tamed, rested_mean(mind.bank, arm.laws))
    mind.track.means[LAWS] = mean


@compiled
def _learn(mind: Record, fitted: Record, joint: Record, arm: Record, pull: Record) -> None:
    survey, means, variances = mind.survey, mind.track.means, mind.track.variances
    if arm.forecast_at != pull.time:
        forecast(mind, fitted, joint, arm, pull.arm, pull.time)
        blend(arm, survey)
    pull.value = value_of(survey, pull.payoff)
    teach_arm(mind, fitted, arm, pull)
    means[JUMPS], variances[JUMPS] = teach_jumps(mind.grid, arm.jumps, survey, arm.move, pull)
    if mind.has_joint:
        means[JOINT], variances[JOINT] = teach_joint(joint, survey, pull)
    else:
        means[JOINT], variances[JOINT] = means[LAWS], variances[LAWS]
    keep_track(mind.track, arm, survey, pull, mind.bar)


@inlined
def update(state: State, t: int, arms: np.ndarray, payoffs: np.ndarray) -> None:
    mind, survey = state.mind[0], state.mind[0].survey
    for place in range(len(arms)):
        k, payoff, pull = arms[place], payoffs[place], state.history[survey.count]
        arm = state.arms[k]
        pull.time, pull.arm, pull.payoff, pull.previous = t, k, payoff, arm.last_payoff
        pull.gap, pull.closes = t - arm.last_pull if arm.last_pull >= 0 else 0, place == len(arms) - 1
        survey.count, survey.seen = survey.count + 1, survey.seen + 1
        if survey.unit:
            _learn(mind, state.fitted[0], state.joint[0], arm, pull)
        arm.last_pull, arm.last_payoff, mind.farthest = t, payoff, max(mind.farthest, k)
        if k != mind.latest:
            mind.earlier, mind.latest = mind.latest, k
        steady = arm.levels.run > _RUN_KEPT and abs(arm.track.surprise) < 2.5 and mind.arms <= MOST_ARMS
        state.slate[DUE, k] = min(arm.weighed_at + _RUN_KEPT, t + 2) if steady else 0
