"""Problems drawn at random, on which agents with no settings are fitted and measured.

A kind is a function that draws settings, and returns a function that draws one episode from them.
"""

import math
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter

import restless_gym as rg

Rng = np.random.Generator
Shape = tuple[int, int]
#: Gives the pay-offs and their means, each as [step, arm].
Draw = Callable[[Rng], tuple[np.ndarray, np.ndarray]]


class Episodes(NamedTuple):
    payoffs: np.ndarray  # [episode, step, arm]
    means: np.ndarray  # what regret is counted against: the pay-offs without their white noise
    payoff_range: tuple[float, float] | None
    calibrated: bool = False  # whether agents may take the pay-offs' unit as it is


class Problem(NamedTuple):
    group: str
    label: str
    #: episodes(count, seed)
    episodes: Callable[[int, int], Episodes]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.3g}")


def drift(rng: Rng, shape: Shape, scale: float) -> np.ndarray:
    """Stationary autoregressions of variance 1."""
    keep, shocks = math.exp(-1 / scale), rng.normal(size=shape)
    shocks[1:] *= math.sqrt(1 - keep**2)
    return lfilter([1], [1, -keep], shocks, axis=0)


def held(rng: Rng, values: np.ndarray, stay: float, together: bool = False) -> np.ndarray:
    """`values`, each held for `stay` steps on average."""
    changes = rng.random((len(values), 1) if together else values.shape) < 1 / stay
    latest = np.maximum.accumulate(changes * np.arange(len(values))[:, None])
    return np.take_along_axis(values, np.broadcast_to(latest, values.shape), axis=0)


def noisy(rng: Rng, means: np.ndarray, noise: float | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return means + noise * rng.normal(size=means.shape), means


def jumps(rng: Rng, shape: Shape) -> Draw:
    stay, noise, together = log_uniform(rng, 150, 1500), log_uniform(rng, 0.2, 1.5), rng.random() < 0.3
    return lambda rng: noisy(rng, held(rng, rng.normal(size=shape), stay, together), noise)


def neglected(rng: Rng, shape: Shape) -> Draw:
    """The worst arm becomes the best, and no other changes."""
    noise, lead = log_uniform(rng, 0.2, 1), rng.uniform(0.4, 1.2)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        means = np.tile(np.linspace(-1, 1, shape[1]), (shape[0], 1))
        means[int(rng.uniform(0.25, 0.7) * shape[0]) :, 0] = 1 + lead
        return noisy(rng, means, noise)

    return draw


def clicks(rng: Rng, shape: Shape) -> Draw:
    stay, highest = log_uniform(rng, 300, 2000), rng.choice([0.1, 0.3, 0.6, 1])

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        rates = held(rng, rng.uniform(0, highest, shape), stay)
        return 1.0 * (rng.random(shape) < rates), rates

    return draw


def outliers(rng: Rng, shape: Shape) -> Draw:
    scale, noise, form = log_uniform(rng, 80, 1500), log_uniform(rng, 0.05, 0.5), rng.integers(3)
    rate, size, freedom = log_uniform(rng, 0.003, 0.04), log_uniform(rng, 10, 200), rng.uniform(1.2, 2.5)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        payoffs, means = noisy(rng, drift(rng, shape, scale), noise)
        if form == 0:
            return means + noise * rng.standard_t(freedom, shape), means
        spikes = size * (rng.random(shape) < rate) * rng.normal(size=shape)
        return payoffs + (spikes if form == 1 else np.abs(spikes)), means

    return draw


def log_normal(rng: Rng, shape: Shape) -> Draw:
    scale, swing, noise = log_uniform(rng, 50, 1500), rng.uniform(0.5, 1.3), log_uniform(rng, 0.15, 1.1)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        logs, centres = noisy(rng, swing * drift(rng, shape, scale), noise)
        return np.exp(logs), np.exp(centres + noise**2 / 2)

    return draw


def common_factor(rng: Rng, shape: Shape) -> Draw:
    own, common = log_uniform(rng, 100, 2000), log_uniform(rng, 10, 500)
    size, noise = log_uniform(rng, 1.5, 8), log_uniform(rng, 0.05, 0.6)
    return lambda rng: noisy(rng, drift(rng, shape, own) + size * drift(rng, (shape[0], 1), common), noise)


def cycles(rng: Rng, shape: Shape) -> Draw:
    period, noise = log_uniform(rng, 5, 300), log_uniform(rng, 0.1, 0.8)
    period = round(period) if rng.random() < 0.5 else period
    harmonics, offsets, wander = rng.choice([1, 1, 3]), rng.uniform(0, 0.5), rng.choice([0, 0.3])

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        angles = 2 * np.pi * np.arange(shape[0])[:, None] / period
        waves = (
            np.sin(n * angles + rng.uniform(0, 2 * np.pi, shape[1])) / n for n in range(1, harmonics + 1)
        )
        means = sum(waves) + offsets * rng.normal(size=shape[1]) + wander * drift(rng, shape, 1000)
        return noisy(rng, means, noise)

    return draw


def unequal_variance(rng: Rng, shape: Shape) -> Draw:
    """The arms differ in their noise, in their drift, or in both."""
    scale, ratio, form = log_uniform(rng, 50, 1500), log_uniform(rng, 8, 40), rng.integers(3)
    noise = log_uniform(rng, 0.1, 0.6)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        sizes = rng.permutation(np.geomspace(ratio**-0.5, ratio**0.5, shape[1]))
        means = drift(rng, shape, scale) * (sizes if form else 1) + 0.3 * rng.normal(size=shape[1])
        return noisy(rng, means, noise * (sizes if form < 2 else 1))

    return draw


def prices(rng: Rng, shape: Shape) -> Draw:
    swing, market, trend = log_uniform(rng, 0.004, 0.02), rng.choice([0, 1.0]), log_uniform(rng, 1e-4, 6e-4)
    apart = rng.choice([0, 0.1, 0.3])

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        returns = swing * (rng.normal(size=shape) + market * rng.normal(size=(shape[0], 1)))
        logs = np.cumsum(returns + trend * rng.normal(1, 0.7, shape[1]), axis=0)
        table = 100 * np.exp(logs + apart * rng.normal(size=shape[1]))
        return table, table

    return draw


def fading(rng: Rng, shape: Shape) -> Draw:
    life, noise = log_uniform(rng, 0.15, 0.8) * shape[0], log_uniform(rng, 0.02, 0.3)

    def draw(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
        starts = rng.uniform(0.4, 1.6, shape[1])
        lives = life * np.exp(0.5 * rng.normal(size=shape[1])) / starts
        return noisy(rng, starts * np.exp(-np.arange(shape[0])[:, None] / lives), noise)

    return draw


TEN_KINDS = (
    *(jumps, neglected, clicks, outliers, log_normal),
    *(common_factor, cycles, unequal_variance, prices, fading),
)


def of_kind(
    kind: Callable[[Rng, Shape], Draw], seed: int, number: int, shape: Shape | None = None
) -> Problem:
    """One setting of a kind, by default with 3 to 10 arms and 1,500 to 6,000 steps."""
    key = [seed, number, zlib.crc32(kind.__name__.encode())]
    rng = np.random.default_rng(key)
    shape = shape or (round(log_uniform(rng, 1500, 6000)), round(log_uniform(rng, 2.6, 10.4)))
    draw = kind(rng, shape)

    def episodes(count: int, seed: int) -> Episodes:
        rng = np.random.default_rng([*key, seed])
        tables = np.array([np.take(draw(rng), rng.permutation(shape[1]), axis=2) for _ in range(count)])
        return Episodes(tables[:, 0], tables[:, 1], (0, 1) if kind is clicks else None)

    return Problem(kind.__name__, f"{kind.__name__} {number}: {shape[1]} arms, {shape[0]} steps", episodes)


def of_env(group: str, name: str, **keywords: Any) -> Problem:
    """An env's own episodes, on which regret is in hindsight."""

    def episodes(count: int, seed: int) -> Episodes:
        tables = rg.sample_paths(f"Restless{name}-v0", count, seed, **keywords)
        return Episodes(tables, tables, None if name.startswith("GP") else (0, 1))

    words = [f"{key}={np.round(value, 2) if key == 'means' else value}" for key, value in keywords.items()]
    return Problem(group, " ".join([name, *words]), episodes)


def default_envs() -> list[Problem]:
    names = "GP", "GPSmooth", "GPRough", "Channel", "Ads", "Mixing", "MovingAverage"
    return [of_env(name, name) for name in names]


def smooth_envs() -> list[Problem]:
    keywords = {"kernel": "squared-exponential", "n_arms": 4}
    return [of_env(f"smooth {scale}", "GP", length_scale=scale, **keywords) for scale in (100, 200, 300)]


KERNELS = "exponential", "matern32", "matern52", "powered-exponential", "squared-exponential", "periodic"


def random_env(seed: int, number: int) -> Problem:
    """Gaussian arms, chains or adverts, with 2 to 20 arms and 300 to 6,000 steps."""
    rng = np.random.default_rng([seed, number])
    law = (*KERNELS, "chains", "adverts")[number % (len(KERNELS) + 2)]
    arms = round(log_uniform(rng, 1.8, 20.4))
    keywords: dict[str, Any] = {"n_arms": arms, "horizon": round(log_uniform(rng, 300, 6000))}
    if law == "chains":
        means = rng.uniform(0.1, 0.6) + np.linspace(0, rng.uniform(0.02, 0.3), arms)
        stickiness = round(1 - log_uniform(rng, 0.002, 1), 4)
        return of_env(law, "Channel", means=means, autocorrelation=stickiness, **keywords)
    if law == "adverts":
        boost = round(rng.uniform(0.15, 0.7), 2)
        means = np.linspace(1, 2, arms) * rng.uniform(0.02, 0.14) + boost / arms
        return of_env(law, "Ads", means=means, boost=boost, redraw=log_uniform(rng, 0.001, 0.1), **keywords)
    keywords |= {"kernel": law, "means": np.linspace(0, log_uniform(rng, 0.05, 2), arms)}
    keywords["length_scale"] = log_uniform(rng, *((0.5, 3) if law == "periodic" else (3, 2000)))
    if rng.random() < 0.5:
        keywords["noise_share"] = log_uniform(rng, 0.005, 0.8)
    if law == "periodic":
        keywords["period"] = round(log_uniform(rng, 20, 2000))
    if law == "powered-exponential":
        keywords["alpha"] = round(rng.uniform(0.2, 1.9), 2)
    return of_env(law, "GP", **keywords)
