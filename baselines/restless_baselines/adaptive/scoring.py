"""Scoring the arms. Forecasts move on at every step, and the network runs only now and then."""

import numpy as np

from restless_baselines.adaptive.blending import LAWS, blend, forecast, set_weights
from restless_baselines.adaptive.features import LONG, describe_arm, describe_problem
from restless_baselines.adaptive.index import index_of, lag_of, set_bonuses
from restless_baselines.adaptive.joint import MOST_ARMS
from restless_baselines.adaptive.laws import forecast_laws, offset_variance
from restless_baselines.adaptive.network import run_network, set_context
from restless_baselines.adaptive.records import Record
from restless_baselines.adaptive.state import BUSY, DUE, SCORE, State
from restless_baselines.adaptive.temper import PERIODIC, SHARPNESS, regime
from restless_gym import compiled, inlined

# The network runs for an arm when its age has doubled, and among few arms after this many steps at most.
# Where arms are periodic, each step is another phase, so it runs at every step.
_LONGEST_KEPT = 32
# It reads the shared features this often.
_CONTEXT_KEPT = 12


@inlined
def _read_context(mind: Record, fitted: Record, joint: Record, t: int) -> None:
    describe_problem(mind, fitted, joint)
    set_context(fitted.network, mind.room, mind.features)
    mind.regime = regime(mind, fitted, joint)
    mind.context_due = t + 1 + min(t // 8, int(mind.left) // 4, _CONTEXT_KEPT)


@compiled
def _weigh_afresh(mind: Record, fitted: Record, joint: Record, arm: Record, k: int, t: int) -> None:
    if t >= mind.context_due:
        _read_context(mind, fitted, joint, t)
    now, soon = arm.variances[LAWS], forecast_laws(mind.bank, fitted, arm.laws, t + 1)[1]
    arm.growth = (soon - now) / (soon + 1e-9 * mind.survey.spread**2)
    arm.unsettled = offset_variance(mind.bank, fitted, arm.laws)
    describe_arm(mind, fitted, joint, arm, k, t)
    run_network(fitted.network, mind.room, arm.features)
    arm.lag, arm.weighed_at = lag_of(mind, arm), t
    set_weights(arm, mind.survey, mind.room.outputs, fitted.tempers[mind.regime, SHARPNESS])
    blend(arm, mind.survey)
    set_bonuses(mind, fitted, arm, mind.room.outputs, t - arm.last_pull)


@inlined
def score(state: State, t: int, noise: np.ndarray, scores: np.ndarray) -> None:
    mind, fitted, joint, slate = state.mind[0], state.fitted[0], state.joint[0], state.slate
    survey, few = mind.survey, mind.arms <= MOST_ARMS
    if survey.unit == 0:
        for k in range(mind.arms):
            scores[k] = -((k - t * survey.budget) % mind.arms)
        return
    # Whoever plays on past the horizon is taken to be half way.
    mind.left = min(mind.horizon - 1 - t if t < mind.horizon else t, LONG)
    # Among very many arms, a score is kept until the network next runs for it.
    # Those never played are all alike, so they wait their turn.
    count, candidates = 0, mind.arms if few else min(mind.farthest + 1 + survey.budget, mind.arms)
    for k in range(mind.arms):
        scores[k] = slate[SCORE, k] if k < candidates else -np.inf
    for k in range(candidates):
        if few or slate[DUE, k] <= t:
            slate[BUSY, count], count = k, count + 1
    least_in, most_out = np.inf, -np.inf
    for place in range(count):
        k = int(slate[BUSY, place])
        arm = state.arms[k]
        forecast(mind, fitted, joint, arm, k, t)
        blend(arm, survey)
        if arm.last_pull == t - 1:
            least_in = min(least_in, arm.blend)
        else:
            most_out = max(most_out, arm.blend)
    # An arm in play for a look must not lower the bar.
    mind.bar = max(least_in, most_out)
    for place in range(count):
        k = int(slate[BUSY, place])
        arm = state.arms[k]
        trails = arm.blend < mind.bar
        if not trails:
            if arm.track.led_at < t - 2:
                mind.led_since = t
            arm.track.led_at = t
        if slate[DUE, k] <= t:
            _weigh_afresh(mind, fitted, joint, arm, k, t)
            wait = min(t - arm.last_pull, int(mind.left) // 2 + 1)
            slate[DUE, k] = t + (1 if mind.regime == PERIODIC else min(wait, _LONGEST_KEPT) if few else wait)
        scores[k] = slate[SCORE, k] = index_of(mind, arm, t, trails)
