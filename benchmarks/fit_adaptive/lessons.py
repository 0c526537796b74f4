"""The problems that `adaptive` is fitted on. All are generated, from seed 0, with their noiseless means."""

import numpy as np
from problems import (
    TEN_KINDS,
    Draw,
    Episodes,
    Rng,
    Shape,
    default_envs,
    drift,
    fading,
    held,
    log_normal,
    log_uniform,
    neglected,
    noisy,
    of_env,
    of_kind,
    prices,
)
from scipy.signal import lfilter


def sometimes(rng: Rng, chance: float, low: float, high: float) -> float:
    return log_uniform(rng, low, high) if rng.random() < chance else 0.0


def seasons(rng: Rng, shape: Shape) -> Draw:
    """A daily or weekly profile, mostly shared, that may differ on some days and skip a row now and then."""
    period, own = rng.choice([4, 5, 7, 7, 12, 19, 24, 24, 24, 48, 52, 288]), log_uniform(rng, 0.06, 1.5)
    size, sharpness = sometimes(rng, 0.55, 0.4, 5), log_uniform(rng, 0.7, 8)
    weekend, change, slips = sometimes(rng, 0.3, 0.3, 1), rng.uniform(0, 0.3), sometimes(rng, 0.3, 5e-4, 1e-2)
    year, yearly = log_uniform(rng, 200, 3000), sometimes(rng, 0.25, 0.3, 3)

    def draw(rng: Rng) -> np.ndarray:
        time = np.cumsum(1 + (rng.random(shape[0]) < slips) * rng.integers(1, 4, shape[0]))
        damping = (1 + (np.arange(period // 2 + 1) / sharpness) ** 2)[:, None]
        profile = np.fft.irfft(
            np.fft.rfft(rng.normal(size=(period, shape[1] + 1)), axis=0) / damping, period, 0
        )
        profile = (profile - profile.mean(axis=0)) / profile.std(axis=0)
        daily = (profile[:, :1] + own * profile[:, 1:])[time % period] * (
            1 + change * drift(rng, shape, 3000)
        )
        daily *= 1 - weekend * (time // period % 7 > 4)[:, None]
        angles = 2 * np.pi * (time[:, None] / year + rng.random()) + own * rng.normal(size=shape[1])
        return size * daily + yearly * np.sin(angles) * (1 + own * rng.normal(size=shape[1]))

    return draw


def upsets(rng: Rng, shape: Shape) -> Draw:
    """Shocks that all arms share, holidays, bursts that die away, and lasting changes of level."""
    shocks, lasting = sometimes(rng, 0.7, 0.2, 5), log_uniform(rng, 1, 300)
    slump, unlike = sometimes(rng, 0.2, 2, 6), rng.uniform(0, 0.3)
    burst, often, kept = sometimes(rng, 0.3, 1, 5), log_uniform(rng, 0.002, 0.03), rng.uniform(0, 0.95)
    shift, stay = sometimes(rng, 0.15, 0.3, 2), log_uniform(rng, 200, 4000)

    def draw(rng: Rng) -> np.ndarray:
        holidays = held(rng, 1.0 * (rng.random((shape[0], 1)) < 0.03), 2)
        shared = shocks * drift(rng, (shape[0], 1), lasting) - slump * holidays
        total = shared * (1 + unlike * rng.normal(size=shape[1]))
        if burst:
            sparks = burst * (rng.random(shape) < often) * rng.exponential(size=shape)
            total += lfilter([1], [1, -kept], sparks, axis=0)
        return total + shift * held(rng, rng.normal(size=shape), stay) if shift else total

    return draw


def recorded(rng: Rng, shape: Shape) -> Draw:
    """Much at once, as in recorded tables. They may be skewed, counted, rounded, or costs."""
    parts, apart, unlike = (seasons(rng, shape), upsets(rng, shape)), log_uniform(rng, 0.2, 4), rng.random()
    slow, slow_scale = log_uniform(rng, 0.04, 1.5), log_uniform(rng, 100, 5000)
    fast, fast_scale = log_uniform(rng, 0.03, 1), log_uniform(rng, 1, 40)
    noise, freedom = log_uniform(rng, 0.02, 1.5), rng.choice([3, 6, 30])
    trend, skew = sometimes(rng, 0.25, 0.5, 10), sometimes(rng, 0.55, 0.15, 1)
    count, grain, sign = (
        sometimes(rng, 0.3, 2, 500),
        sometimes(rng, 0.2, 0.02, 0.4),
        rng.choice([1] * 9 + [-1]),
    )

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.exp(0.7 * unlike**2 * rng.normal(size=shape[1]))
        means = sum(part(rng) for part in parts) + apart * rng.normal(size=shape[1])
        means += sizes * (slow * drift(rng, shape, slow_scale) + fast * drift(rng, shape, fast_scale))
        means += trend * np.linspace(0, 1, shape[0])[:, None] * rng.normal(1, 0.5, shape[1])
        table = means + sizes * noise * rng.standard_t(freedom, shape).clip(-8, 8)
        if skew:
            slope, middle = skew / table.std(), table.mean()
            table, means = (np.exp(np.minimum(slope * (part - middle), 5)) for part in (table, means))
            means *= (table / means).mean(axis=0)
        if skew and count:
            table, means = 1.0 * rng.poisson(count * table), count * means
        elif grain:
            table = np.round(table / (step := grain * table.std())) * step
        return sign * table, sign * means

    return draw


def growth(rng: Rng, shape: Shape) -> Draw:
    """Levels that wander, with slopes that wander too, so that an arm far behind may overtake."""
    walk, bends, noise = log_uniform(rng, 0.05, 2), log_uniform(rng, 0.2, 5), sometimes(rng, 0.6, 0.003, 0.2)
    shared, apart, skew = sometimes(rng, 0.5, 0.3, 3), log_uniform(rng, 0.1, 1.5), sometimes(rng, 0.5, 0.2, 1)
    rise, steady, freedom = rng.uniform(-1, 2), log_uniform(rng, 0.1, 2), rng.choice([3, 30])

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        wide = shape[0], shape[1] + 1
        moves = steady * drift(rng, wide, shape[0] / bends) / shape[0]
        moves += walk * rng.standard_t(freedom, wide) / np.sqrt(shape[0])
        means = np.cumsum(moves[:, 1:] + shared * moves[:, :1] + rise / shape[0], axis=0)
        both = noisy(rng, means + apart * rng.normal(size=shape[1]), noise)
        return tuple(np.exp(skew * part / means.std()) for part in both) if skew else both

    return draw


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


# How often each is drawn. There is more of what a tuned classic is hard to match on.
KINDS = dict.fromkeys(TEN_KINDS, 3) | {neglected: 4, prices: 4, fading: 6, log_normal: 4}
KINDS |= {recorded: 20, growth: 6, steps: 6, adverts: 5}
LAWS = {gaussian: 14, chains: 5}
ENVS = dict(zip(default_envs(), (15, 10, 7, 3, 0, 0.3, 0.5), strict=True))
SHARES = KINDS | LAWS | ENVS


def lesson(rng: Rng, count: int) -> tuple[str, Episodes]:
    """The name of a source, and `count` episodes of a fresh problem from it."""
    shares = np.array([*SHARES.values()])
    source, seed = (
        [*SHARES][rng.choice(len(shares), p=shares / shares.sum())],
        int(rng.integers(10**3, 10**9)),
    )
    if source in ENVS:
        return source.label, source.episodes(count, seed)
    shape = round(log_uniform(rng, 500, 7000)), round(log_uniform(rng, 1.8, 11.4))
    if (unusual := rng.random()) < 0.05:
        shape = round(log_uniform(rng, 30, 500)), shape[1]
    elif unusual < 0.08:
        shape = round(log_uniform(rng, 300, 3000)), round(log_uniform(rng, 12, 100))
    elif unusual < 0.09:
        shape = round(log_uniform(rng, 9000, 25_000)), shape[1]
    elif source in TEN_KINDS or source is adverts:
        shape = None
    if source in LAWS:
        return source.__name__, source(rng, shape, count)
    return source.__name__, of_kind(source, 0, seed, shape).episodes(count, 0)
