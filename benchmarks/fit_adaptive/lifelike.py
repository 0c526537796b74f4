"""Generated problems that look like recorded tables: traffic, weather, sales and prices."""

import numpy as np
from problems import Draw, Rng, Shape, drift, held, log_uniform, noisy
from scipy.signal import lfilter


def sometimes(rng: Rng, chance: float, low: float, high: float) -> float:
    return log_uniform(rng, low, high) if rng.random() < chance else 0.0


def profile(rng: Rng, period: int, arms: int, sharpness: float, own: float) -> np.ndarray:
    """[phase, arm]: a shape of variance 1 that all share, plus one of size `own` for each arm."""
    damping = (1 + (np.arange(period // 2 + 1) / sharpness) ** 2)[:, None]
    shapes = np.fft.irfft(np.fft.rfft(rng.normal(size=(period, arms + 1)), axis=0) / damping, period, 0)
    shapes = (shapes - shapes.mean(axis=0)) / shapes.std(axis=0)
    return shapes[:, :1] + own * shapes[:, 1:]


def seasons(rng: Rng, shape: Shape) -> Draw:
    """A daily or weekly profile, mostly shared, that may differ on some days and skip a row now and then."""
    period, own = rng.choice([4, 5, 7, 7, 12, 19, 24, 24, 24, 48, 52, 288]), log_uniform(rng, 0.06, 1.5)
    size, sharpness = sometimes(rng, 0.55, 0.4, 5), log_uniform(rng, 0.7, 8)
    weekend, change, slips = sometimes(rng, 0.3, 0.3, 1), rng.uniform(0, 0.3), sometimes(rng, 0.3, 5e-4, 1e-2)
    year, yearly = log_uniform(rng, 200, 3000), sometimes(rng, 0.25, 0.3, 3)

    def draw(rng: Rng) -> np.ndarray:
        time = np.cumsum(1 + (rng.random(shape[0]) < slips) * rng.integers(1, 4, shape[0]))
        daily = profile(rng, period, shape[1], sharpness, own)[time % period]
        daily *= 1 + change * drift(rng, shape, 3000)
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
    """Much at once, as in recorded tables. They may be skewed, counted, rounded, sticky, or costs."""
    parts, apart, unlike = (seasons(rng, shape), upsets(rng, shape)), log_uniform(rng, 0.2, 4), rng.random()
    slow, slow_scale = log_uniform(rng, 0.04, 1.5), log_uniform(rng, 100, 5000)
    fast, fast_scale = log_uniform(rng, 0.03, 1), log_uniform(rng, 1, 40)
    noise, freedom = log_uniform(rng, 0.02, 1.5), rng.choice([3, 6, 30])
    trend, skew = sometimes(rng, 0.25, 0.5, 10), sometimes(rng, 0.55, 0.15, 1)
    sticky = sometimes(rng, 0.08, 1.5, 20)
    if rng.random() < 0.25:  # The arms' order seldom changes.
        slow, trend, apart = slow / 5, 0, rng.uniform(1.5, 4)
    count, grain = sometimes(rng, 0.3, 2, 500), sometimes(rng, 0.2, 0.02, 0.4)
    sign = rng.choice([1] * 9 + [-1])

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
        if sticky:
            table = means = held(rng, table, sticky)
        return sign * table, sign * means

    return draw


def rush_hours(rng: Rng, shape: Shape) -> Draw:
    """Counts that swing widely each day or week. Each arm has peaks of its own, which days off change."""
    period, swing = rng.choice([7, 12, 24, 24, 24, 48]), log_uniform(rng, 0.3, 2)
    own, count = log_uniform(rng, 0.05, 0.7), log_uniform(rng, 5, 3000)
    weather, apart = log_uniform(rng, 0.03, 0.5), log_uniform(rng, 0.03, 0.5)
    slips, weekend, noise = sometimes(rng, 0.5, 2e-4, 3e-3), rng.random() < 0.6, log_uniform(rng, 0.02, 0.25)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        time = np.cumsum(1 + (rng.random(shape[0]) < slips) * rng.choice([1, 1, 2, 5, 17], shape[0]))
        working, resting = (profile(rng, period, shape[1], rng.uniform(2, 6), own / swing) for _ in range(2))
        (day, hour), holidays = np.divmod(time, period), rng.random(time[-1] + 1) < 0.02
        off = weekend * (day % 7 > 4) * (period > 12) + holidays[day]
        logs = swing * np.where(off[:, None], 0.7 * working[hour] + 0.3 * resting[hour] - 0.3, working[hour])
        logs += weather * (drift(rng, (shape[0], 1), 10) + drift(rng, (shape[0], 1), 2000))
        means = count * np.exp(logs + apart * (rng.normal(size=shape[1]) + 0.5 * drift(rng, shape, 2000)))
        return 1.0 * rng.poisson(means * np.exp(noise * rng.normal(size=shape))), means

    return draw


def climates(rng: Rng, shape: Shape) -> Draw:
    """A few turns of a long cycle, which some arms feel far more than others, under passing weather."""
    year, unlike, apart = shape[0] / log_uniform(rng, 1, 12), rng.uniform(0.2, 1), log_uniform(rng, 0.1, 1.5)
    weather, spell, shared = log_uniform(rng, 0.1, 1), log_uniform(rng, 1, 8), sometimes(rng, 0.5, 0.3, 2)
    shifts = rng.choice([0.1, 0.4, 3])

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        sizes, time = np.exp(unlike * rng.normal(size=shape[1])), np.arange(shape[0])[:, None]
        waves = np.sin(2 * np.pi * (time / year + rng.random()) + shifts * rng.normal(size=shape[1]))
        passing = weather * (drift(rng, shape, spell) + shared * drift(rng, (shape[0], 1), spell))
        table = sizes * waves + np.sqrt(sizes) * passing + apart * rng.normal(size=shape[1])
        return table, table

    return draw


def growth(rng: Rng, shape: Shape) -> Draw:
    """Levels that wander, with slopes that wander too, so that an arm far behind may overtake."""
    walk, bends, noise = log_uniform(rng, 0.05, 2), log_uniform(rng, 0.2, 5), sometimes(rng, 0.6, 0.003, 0.2)
    shared, apart, skew = sometimes(rng, 0.5, 0.3, 3), log_uniform(rng, 0.1, 1.5), sometimes(rng, 0.5, 0.2, 1)
    rise, steady, freedom = rng.uniform(-1, 2), log_uniform(rng, 0.1, 2), rng.choice([3, 30])
    unlike = sometimes(rng, 0.5, 0.3, 1.2)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        wide = shape[0], shape[1] + 1
        moves = steady * drift(rng, wide, shape[0] / bends) / shape[0]
        sizes = walk * np.exp(unlike * (rng.normal(size=wide[1]) - 0.5))
        moves += sizes * rng.standard_t(freedom, wide) / np.sqrt(shape[0])
        means = np.cumsum(moves[:, 1:] + shared * moves[:, :1] + rise / shape[0], axis=0)
        both = noisy(rng, means + apart * rng.normal(size=shape[1]), noise)
        return tuple(np.exp(skew * part / means.std()) for part in both) if skew else both

    return draw
