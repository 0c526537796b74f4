"""All that the agent holds in an episode."""

from typing import NamedTuple

import numpy as np

from restless_baselines.adaptive import blending, joint, jumps, laws, levels, network, survey, track
from restless_baselines.adaptive.records import layout, singles
from restless_gym import Problem, aligned_zeros, check_memory

# The history holds this many pay-offs and some for each arm. Once full, it drops the oldest third.
_HISTORY = 6144

# Rows of the slate: the step at which the network next runs for each arm, its latest score, and a list of
# the arms that are being scored.
DUE, SCORE, BUSY = range(3)

_MIND = layout(
    "arms horizon has_joint "
    "latest earlier farthest "  # the last two arms to be played, and the highest number among all so far
    "context_due regime "  # when the shared features are next read, and which of the tempers is in force
    "reviewed refitted "  # the pay-offs seen at the latest review, and at the latest fit of the joint filter
    "led_since "  # when an arm last took the lead
    "eager",  # whether reviews come more often
    "left bar",  # the steps to come, and the mean that an arm must have to lead
    survey=survey.SURVEY,
    bank=laws.BANK,
    grid=jumps.GRID,
    levels=levels.LEVELS,
    track=track.TRACK,
    room=network.ROOM,
    features=singles(network.SHARED),
)
_ARM = layout(
    "last_pull forecast_at weighed_at",
    "last_payoff blend deviation "  # the last is that of the blend's error
    "doubt novelty "  # its bonuses: for its present value, in deviations, and for its long-run mean
    "gain lag steepness impatience "  # when the network last ran: a look's gain over the arm's age, and more
    "growth unsettled "  # under the law in force: the variance's share added by a step, and the offset's
    "move count total",  # the survey's
    laws=laws.ARM,
    jumps=jumps.ARM,
    levels=levels.ARM,
    track=track.ARM,
    features=singles(network.OWN),
    forecasts=blending.FORECASTS,
    variances=blending.FORECASTERS,
    weights=blending.WEIGHTS,
)


class State(NamedTuple):
    mind: np.ndarray
    fitted: np.ndarray
    joint: np.ndarray
    arms: np.ndarray
    slate: np.ndarray  # [DUE, SCORE or BUSY, arm]
    history: np.ndarray


def new_state(problem: Problem, fitted: np.ndarray) -> State:
    n_arms = problem.n_arms
    check_memory("adaptive's filters", n_arms * _ARM.itemsize, "use fewer arms")
    minds, arms = aligned_zeros((1,), _MIND), aligned_zeros((n_arms,), _ARM)
    mind = minds[0]
    mind["arms"], mind["horizon"], mind["has_joint"] = n_arms, problem.horizon, 1 < n_arms <= joint.MOST_ARMS
    mind["survey"]["budget"], arms["last_pull"] = problem.budget or 1, -1
    history = np.empty(_HISTORY + 18 * n_arms, survey.PULL)
    return State(minds, fitted, aligned_zeros((1,), joint.JOINT), arms, np.zeros((3, n_arms)), history)
