"""What the true means say of the recorder's notes, and which of the notes are worth learning from."""

import numpy as np
from problems import Rng
from recorder import Log

import restless_gym as rg
from restless_baselines.adaptive.survey import value_of

# The notes drawn from an episode: for the blend, for the gains if those are as large as usual, and at most.
FOR_BLEND, FOR_GAINS, MOST = 40, 80, 3000
# The later gain is for a next look that is this many times as far off, and is divided by as much.
LONGER = 8


@rg.compiled
def gains_of_look(steps: np.ndarray, means: np.ndarray, t: int) -> tuple[float, float]:
    """A look gains the arm's lead over the best-believed of the others, while that lasts.

    That ends at the next look, which is due when the arm's age has doubled. If the bar falls, the agent sees
    it and looks sooner, so the clock runs as the inverse square of the lag.
    """
    now, soon, total, clock = steps[t], 0.0, 0.0, 0.0
    arm, least = now.arm, 0.05 * now.worth
    for later in range(t, steps.size):
        step = steps[later]
        rival, bar = (step.second, step.next) if step.leader == arm else (step.leader, step.first)
        lead = means[later, arm] - means[later, rival]
        closing = (now.first - now.believed + least) / (max(bar - now.believed, 0.0) + least)
        clock += (later > t) * max(closing, 1.0) ** 2
        if lead <= 0 or clock > LONGER * (now.age + 2):
            break
        total += (later > t) * lead
        soon = total if clock < now.age + 1 else soon
    return soon / now.worth, total / LONGER / now.worth


@rg.compiled
def periodic_gain(steps: np.ndarray, means: np.ndarray, t: int) -> float:
    """Where arms are periodic, a lead that a look finds is gained again at that phase of the next periods."""
    now, total = steps[t], 0.0
    for later in range(t, min(t + int(now.periods + 1.5) * now.period, steps.size), now.period):
        lead = means[later, now.arm] - means[later, steps[later].leader]
        if steps[later].leader == now.arm or (later == t and lead <= 0):
            break
        total += (later > t) * lead
    return max(total, 0.0) / now.worth


@rg.compiled
def _all_gains(steps: np.ndarray, means: np.ndarray, times: np.ndarray, gains: np.ndarray) -> None:
    for place, t in enumerate(times):
        gains[place] = gains_of_look(steps, means, t)
        if steps[t].period:
            gains[place, 1] = periodic_gain(steps, means, t)


@rg.compiled
def _true_leads(steps: np.ndarray, means: np.ndarray, leads: np.ndarray) -> None:
    """In spreads, on the scale in force at each step, whose record stands in for the survey."""
    for place, step in enumerate(steps):
        other, leader = value_of(step, means[place, step.arm]), value_of(step, means[place, step.leader])
        leads[place] = other / step.spread - leader / step.spread


def weighty_notes(rng: Rng, log: Log, means: np.ndarray, regret: float) -> np.ndarray:
    """A weighted sample of the notes, filled in. `regret` is what an episode of this problem usually has."""
    times = np.flatnonzero((log.steps["arm"] >= 0) & (log.steps["worth"] > 0))
    steps, gains = log.steps[times], np.empty((len(times), 2))
    _all_gains(log.steps, means, times, gains)
    # A look that is mistimed by some factor adds to regret in proportion to its cost over the arm's age.
    ages = np.c_[steps["age"], np.where(steps["period"], steps["periods"], steps["age"])]
    stakes = (means.shape[1] - 1) * steps["worth"][:, None] / (2 * ages * regret)
    # The blend has most to learn about the early steps.
    shares = (1 + times / len(means)) ** -2.0 + 10 / (times + 30)
    weights = np.c_[FOR_BLEND * shares / (shares.sum() + 1e-9), FOR_GAINS * stakes]
    sizes = gains + np.minimum(steps["gain"], 2)[:, None] + 0.03
    chances = weights[:, 0] + (weights[:, 1:] * sizes).sum(axis=1)
    # A weighty note is drawn many times, up to a limit for the episode.
    drawn = np.repeat(np.arange(len(times)), rng.poisson(chances * min(MOST / (chances.sum() + 1e-9), 1)))
    times, steps, notes = times[drawn], steps[drawn], log.notes[times[drawn]]
    notes["gains"], notes["weights"] = gains[drawn], weights[drawn] / chances[drawn, None]
    _true_leads(steps, means[times], notes["truth"])
    return notes
