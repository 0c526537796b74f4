"""The mix of problems that `adaptive` is fitted on. All are generated, with their noiseless means."""

import numpy as np
from lifelike import climates, growth, recorded, rush_hours
from problems import (
    TEN_KINDS,
    Episodes,
    Rng,
    fading,
    log_normal,
    log_uniform,
    neglected,
    of_env,
    of_kind,
    prices,
    unequal_variance,
)
from textbook import adverts, chains, declines, gaussian, sleepers, steps

# How often each is drawn. There is more of what a tuned classic is hard to match on.
KINDS = dict.fromkeys(TEN_KINDS, 3) | {neglected: 2, prices: 8, fading: 5, log_normal: 4, unequal_variance: 5}
KINDS |= {recorded: 25, rush_hours: 6, climates: 5, growth: 14}
KINDS |= {steps: 5, sleepers: 4, declines: 4, adverts: 4}
LAWS = {gaussian: 12, chains: 4}
ENVS = {"GP": 14, "GPSmooth": 8, "GPRough": 9, "Channel": 2, "Mixing": 0.3, "MovingAverage": 0.8}
SHARES = KINDS | LAWS | ENVS
#: How many times over a source counts, where a few hundredths of its regret matter.
STRESS = {"GP": 3, "GPSmooth": 2, "GPRough": 2.5, "Mixing": 3, "MovingAverage": 6, "fading": 1.5}


def lesson(rng: Rng, count: int) -> tuple[str, Episodes]:
    """The name of a source, and `count` episodes of a fresh problem from it."""
    shares, seed = np.array([*SHARES.values()]), int(rng.integers(10**3, 10**9))
    source = [*SHARES][rng.choice(len(shares), p=shares / shares.sum())]
    if source in ENVS:
        # The sizes vary, so that the network cannot know an env by them.
        horizon, arms = of_env("", source).episodes(1, 0).payoffs.shape[1:]
        sizes = {"horizon": round(horizon * log_uniform(rng, 0.5, 2))}
        sizes |= {"n_arms": arms + int(rng.choice([-1, 0, 0, 1, 2]))} if source.startswith("GP") else {}
        return source, of_env("", source, **sizes).episodes(count, seed)
    shape = round(log_uniform(rng, 500, 7000)), round(log_uniform(rng, 1.8, 11.4))
    if (unusual := rng.random()) < 0.05:
        shape = round(log_uniform(rng, 30, 500)), shape[1]
    elif unusual < 0.08:
        shape = round(log_uniform(rng, 300, 3000)), round(log_uniform(rng, 12, 100))
    elif unusual < 0.1:
        shape = round(log_uniform(rng, 7000, 25_000)), shape[1]
    elif source in TEN_KINDS or source is adverts:
        shape = None
    if source in LAWS:
        return source.__name__, source(rng, shape, count)
    return source.__name__, of_kind(source, 0, seed, shape).episodes(count, 0)
