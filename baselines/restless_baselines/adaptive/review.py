"""What the agent does now and then, in Python: it sizes up its history afresh, and refits the forecasters."""

import math

import numpy as np

from restless_baselines.adaptive.blending import JOINT
from restless_baselines.adaptive.cycles import FEWEST_TURNS, drop_weakest, evident_cycle, settle, try_cycle
from restless_baselines.adaptive.joint import LEVELS, MOST_CYCLES, MOST_STATES
from restless_baselines.adaptive.jumps import lay_grid, teach_jumps
from restless_baselines.adaptive.laws import clear_laws
from restless_baselines.adaptive.learning import teach_arm
from restless_baselines.adaptive.models import NOISE, SMOOTHNESS
from restless_baselines.adaptive.records import Record
from restless_baselines.adaptive.state import DUE, State
from restless_baselines.adaptive.survey import take_survey
from restless_baselines.adaptive.track import OVERALL
from restless_baselines.adaptive.variances import clear_joint, revise, run_backwards, run_forwards
from restless_gym import compiled

# Up to this many arms are tried in turn, to size up the pay-offs. The index decides on the others.
_FIRST_SWEEP = 8
# Whether a review is needed is checked after at most this many steps.
_LONGEST_WAIT = 400
# A joint filter with a greater deficit than this is refitted less, and keeps few cycles.
_IN_THE_RUNNING, _ON_TRIAL = 3, 3
# In the logarithm of the odds on a cycle.
_SUSPICION = 3.5


def review_if_due(state: State, t: int) -> int:
    """Returns the step at which to look again."""
    mind, survey, capacity = state.mind[0], state.mind[0]["survey"], state.history.size
    budget, count, since = int(survey["budget"]), int(survey["count"]), int(survey["seen"] - mind["reviewed"])
    if not survey["unit"]:
        if count < min(mind["arms"], _FIRST_SWEEP):
            return -(-min(int(mind["arms"]), _FIRST_SWEEP) // budget)
        if not np.ptp(state.history["payoff"][:count]):
            # More of a constant start would only teach that nothing moves.
            survey["seen"] = _keep_latest(state, min(count, 16 * mind["arms"]))
            return t + 1 + min(t // 8, _LONGEST_WAIT, capacity // 10 // budget)
    full, alarmed = count + budget > capacity, mind["track"]["alarms"] > 4 + since // 16
    if full or alarmed or since >= _interval(mind, t):
        if full:
            count = _keep_latest(state, count - count // 3)
        _review(state, state.history[:count])
        since = 0
    wait = min(-(-(_interval(mind, t) - since) // budget), (capacity - count) // budget, _LONGEST_WAIT)
    return t + max(wait, 1)


def _interval(mind: Record, t: int) -> int:
    """The pay-offs from one review to the next. It grows with their number, so reviews cost little a step."""
    reviewed, left = int(mind["reviewed"]), int(mind["horizon"]) - t
    if mind["eager"]:
        return reviewed // 2
    # Late in the episode, a review would take longer than all the steps that it could serve.
    return 3 * reviewed if 0 <= 2 * left < t else reviewed + min(reviewed, 50)


def _keep_latest(state: State, count: int) -> int:
    survey = state.mind[0]["survey"]
    state.history[:count] = state.history[survey["count"] - count : survey["count"]]
    survey["count"] = count
    return count


def _review(state: State, pulls: np.ndarray) -> None:
    mind, fitted, joint, arms = state.mind[0], state.fitted[0], state.joint[0], state.arms
    survey, track = mind["survey"], mind["track"]
    if not survey["unit"]:
        clear_joint(joint, mind["arms"] * mind["has_joint"], fitted)
    rescaled = take_survey(survey, pulls, arms)
    if rescaled:
        clear_laws(mind["bank"], arms["laws"], survey)
        state.mind["levels"] = arms["levels"] = 0
    _replay(state.mind, state.fitted, arms, pulls, rescaled)
    if mind["has_joint"]:
        _refit_joint(state, pulls, rescaled)
        leads = survey["seen"] < 700 and track["deficits"][OVERALL, JOINT] == 0
        mind["eager"] = survey["seen"] > 30 and (leads or joint["cycles"] > 0)
    mind["reviewed"] = survey["seen"]
    state.slate[DUE] = mind["context_due"] = track["alarms"] = 0


@compiled
def _replay(
    minds: np.ndarray, fitted: np.ndarray, arms: np.ndarray, pulls: np.ndarray, rescaled: bool
) -> None:
    """Show the history again to the jumps if their grid has moved, and to the laws if the scale has."""
    mind = minds[0]
    if lay_grid(mind.grid, mind.survey, fitted[0], rescaled):
        for arm in arms:
            arm.jumps.last_pull = -1
        for pull in pulls:
            arm = arms[pull.arm]
            teach_jumps(mind.grid, arm.jumps, mind.survey, arm.move, pull)
            if rescaled:
                teach_arm(mind, fitted[0], arm, pull)


def _refit_joint(state: State, pulls: np.ndarray, rescaled: bool) -> None:
    """Learn the joint filter's variances and cycles. While it lags, and no cycle shows, this is done less."""
    mind, fitted, joint = state.mind[0], state.fitted[0], state.joint[0]
    survey, deficits = mind["survey"], mind["track"]["deficits"]
    running, seen = deficits[OVERALL, JOINT] < _IN_THE_RUNNING, survey["seen"]
    gains = np.empty(pulls.size * MOST_STATES)
    most = min(MOST_CYCLES, (MOST_STATES - LEVELS * (mind["arms"] + 1)) // (2 * mind["arms"] + 3))
    most = min(most, max(_ON_TRIAL, joint["cycles"] + 4 * running))

    # Slow cycles pass for smooth paths in noise, so where that is the law, less evidence will do.
    law, constants = mind["bank"]["model"], fitted["constants"]
    suspect = constants[SMOOTHNESS + law] > 0 and constants[NOISE + law] > 1e-3
    toll = fitted["cycle_toll"] - _SUSPICION * suspect

    def next_cycle() -> float:
        return evident_cycle(joint, pulls, toll) if joint["cycles"] < most and pulls.size > 30 else 0.0

    def forwards() -> float:
        return run_forwards(joint, survey, fitted, pulls, gains)

    def fit_with(rate: float) -> float:
        try_cycle(joint, rate)
        return forwards()

    def learn_variances() -> float:
        fit = forwards()
        run_backwards(joint, survey, pulls, gains)
        revise(joint, survey, fitted)
        return fit

    overdue = seen - mind["refitted"] > min(2 * mind["refitted"], state.history.size)
    if not (running or rescaled or overdue or next_cycle()):
        return
    mind["refitted"] = seen
    settle(joint, rescaled)
    drop_weakest(joint, math.inf if joint["cycles"] >= most and not running else fitted["cycle_worth"])
    fit, span = learn_variances(), pulls[-1]["time"] - pulls[0]["time"]
    if deficits[OVERALL, JOINT] == 0 and 30 < pulls.size < 400:
        settle(joint)
        fit = learn_variances()
    while rate := next_cycle():
        settle(joint)
        joint["cycles"] += 1
        # Arms are played at their peaks, which can make a slow cycle's harmonics stand out more than it does.
        divisors = range(2, 5) if joint["cycles"] < 3 and rate < 0.7 else ()
        rates = [rate, *(rate / n for n in divisors if rate / n * span > 2 * math.pi * FEWEST_TURNS)]
        if len(rates) > 1:
            rate = max(rates, key=fit_with)
        try_cycle(joint, rate)
        if (better := learn_variances()) < fit:
            joint["cycles"] -= 1
            forwards()
            return
        settle(joint)
        fit = max(better, learn_variances() if pulls.size < 600 else forwards())
        deficits[:, JOINT] /= 2
