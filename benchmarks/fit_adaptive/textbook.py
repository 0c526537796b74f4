"""Generated problems of the sorts that papers on changing bandits use, and the built-in envs' laws."""

import numpy as np
from lifelike import sometimes
from problems import Draw, Episodes, Rng, Shape, drift, held, log_uniform, noisy, of_env


def steps(rng: Rng, shape: Shape) -> Draw:
    """Means in a range, or rates of clicks, that change a few times or never: one arm's, or all at once."""
    changes, form, top = rng.choice([0, 1, 1, 2, 3, 5, 10]), rng.integers(3), log_uniform(rng, 0.04, 1)
    noise = sometimes(rng, 0.65, 0.02, 1)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        means = np.tile(rng.random(shape[1]), (shape[0], 1))
        for time in np.sort(rng.integers(shape[0] // 10, shape[0] * 9 // 10, changes)):
            if form == 0:
                means[time:] = rng.random(shape[1])
            elif form == 1:
                means[time:] = rng.permutation(means[time])
            else:
                means[time:, means[time].argmin()] = means[time].max() + rng.uniform(0.1, 0.5)
        rates = top * means / max(means.max(), 1)
        return noisy(rng, means, noise) if noise else (1.0 * (rng.random(shape) < rates), rates)

    return draw


def sleepers(rng: Rng, shape: Shape) -> Draw:
    """Arms that lie low for a long time and then rise to the top, at once or slowly, and may fall again."""
    wander, scale = sometimes(rng, 0.6, 0.03, 0.6), log_uniform(rng, 30, 2000)
    noise = log_uniform(rng, 0.05, 1.2)
    depth, lead, apart = log_uniform(rng, 0.3, 4), log_uniform(rng, 0.2, 2), log_uniform(rng, 0.1, 1)
    ramp, stay = 1 + shape[0] * sometimes(rng, 0.35, 0.01, 0.5), rng.choice([9, 9, 0.3]) * shape[0]

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        levels = apart * rng.normal(size=shape[1])
        time = np.arange(shape[0]) - rng.uniform(0.15, 0.85) * shape[0]
        means, low = levels + wander * drift(rng, shape, scale), levels[1:].mean() - depth
        rise = (levels[1:].max() + lead - low) * (time / ramp).clip(0, 1) * (time < stay)
        means[:, 0] += low - levels[0] + rise
        return noisy(rng, means, noise)

    return draw


def declines(rng: Rng, shape: Shape) -> Draw:
    """Means that only fall: in a line, ever slower, or after a while. They may wander a little too."""
    life, power = log_uniform(rng, 0.08, 1.5) * shape[0], rng.choice([0, 0.5, 1, 1, 1, 2])
    unlike, noise = rng.uniform(0.2, 1), log_uniform(rng, 0.015, 0.5)
    wander, floors = sometimes(rng, 0.3, 0.01, 0.1), sometimes(rng, 0.4, 0.1, 0.6)
    apart, crossing = rng.uniform(0.1, 0.7), rng.choice([0, 1, 2])

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        starts, time = rng.uniform(1 - apart, 1 + apart, shape[1]), np.arange(shape[0])[:, None]
        ages = time / life * np.exp(unlike * rng.normal(size=shape[1])) * starts**crossing
        left = np.exp(-(ages**power)) if power else np.maximum(1 - ages / 2, 0)
        means = starts * left + floors * rng.random(shape[1]) + wander * drift(rng, shape, 200)
        return noisy(rng, means, noise)

    return draw


def adverts(rng: Rng, shape: Shape) -> Draw:
    """The law of RestlessAds-v0, half the time at its defaults, with the rates that the env hides."""
    boost, stay, low = 0.5, 100, 0.0
    if rng.random() < 0.5:
        boost, stay, low = rng.uniform(0.15, 0.7), log_uniform(rng, 10, 1000), rng.uniform(0, 0.15)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        interest = held(rng, rng.integers(shape[1], size=(shape[0], 1)), stay) == np.arange(shape[1])
        rates = np.linspace(low, low + 0.1, shape[1]) + boost * interest
        return 1.0 * (rng.random(shape) < rates), rates

    return draw


def gaussian(rng: Rng, shape: Shape, count: int) -> Episodes:
    kernel = rng.choice(["exponential", "matern32", "matern52", "squared-exponential", "squared-exponential"])
    means, scale = np.linspace(0, log_uniform(rng, 0.03, 2), shape[1]), log_uniform(rng, 3, 10_000)
    if kernel == "squared-exponential":
        scale = log_uniform(rng, 15, 600)
    keywords = {"kernel": str(kernel), "length_scale": scale, "means": means, "horizon": shape[0]}
    clean = of_env("", "GP", **keywords).episodes(count, int(rng.integers(10**3, 10**9))).means
    noise, skew = sometimes(rng, 0.45, 0.02, 2), sometimes(rng, 0.25, 0.4, 1.3)
    payoffs, means = noisy(rng, clean, noise)
    if skew := skew / payoffs.std():
        return Episodes(np.exp(skew * payoffs), np.exp(skew * means + (skew * noise) ** 2 / 2), None)
    return Episodes(payoffs, means, None)


def chains(rng: Rng, shape: Shape, count: int) -> Episodes:
    stickiness = 1 - log_uniform(rng, 0.002, 1)
    means = rng.uniform(0.1, 0.6) + np.linspace(0, rng.uniform(0.02, 0.3), shape[1])
    if rng.random() < 0.3:
        stickiness, means = -rng.uniform(0.3, 0.85), np.linspace(0.48, 0.52, shape[1])
    problem = of_env("", "Channel", means=means, autocorrelation=stickiness, horizon=shape[0])
    return problem.episodes(count, int(rng.integers(10**3, 10**9)))
