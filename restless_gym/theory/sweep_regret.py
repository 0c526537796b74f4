"""Algorithm 2's exact hindsight regret on independent Gaussian arms of unit variance.

With M the expected maximum, h_i = E[X_i - mean_i; arm i is highest] and g_i(u) one minus arm i's
correlation at lag u, the regret at position t = 0, 1, ... of a cycle is

    M - mean_t                in the sweep, t < k
    sum_i h_i g_i(t - i)      after it

`semivariance` is g: it maps an array of lags to an array [lag], or [arm, lag] if the arms differ, as
`GaussianArms.semivariance` does. `shuffled` averages over all orders of the arms.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from restless_gym.checks import flag, real_array, whole_number
from restless_gym.errors import InputError
from restless_gym.limits import check_memory
from restless_gym.processes.mixing.powers import MAX_LAG
from restless_gym.processes.normal import winners

MAX_CYCLE = 10_000_000
# How far the agent and `describe` look for the best cycle, however long the horizon.
LONGEST_SEARCHED = 1_000_000
CELLS_A_BLOCK = 2**20

Semivariance = Callable[[np.ndarray], ArrayLike]


def sweep_commit_rate(means: ArrayLike, semivariance: Semivariance, m: int, shuffled: bool = False) -> float:
    """The expected hindsight regret per step, in cycles of m steps."""
    return float(_cycle_regrets(means, semivariance, "m", m, shuffled).mean())


def sweep_commit_regret(
    means: ArrayLike, semivariance: Semivariance, m: int, T: int, shuffled: bool = False
) -> float:
    """The expected hindsight regret after T steps, in cycles of m steps."""
    regrets = _cycle_regrets(means, semivariance, "m", m, shuffled)
    cycles, rest = divmod(whole_number("T", T, 1, MAX_LAG), len(regrets))
    return float(cycles * regrets.sum() + regrets[:rest].sum())


def best_cycle_length(
    means: ArrayLike, semivariance: Semivariance, m_max: int, shuffled: bool = False
) -> int:
    """The m, above the number of arms and at most `m_max`, with the least `sweep_commit_rate`."""
    regrets = _cycle_regrets(means, semivariance, "m_max", m_max, shuffled)
    rates = regrets.cumsum() / np.arange(1, len(regrets) + 1)
    k = np.size(means)
    return k + 1 + int(rates[k:].argmin())


def _cycle_regrets(
    means: ArrayLike, semivariance: Semivariance, name: str, m: int, shuffled: bool
) -> np.ndarray:
    means = real_array("means", means, ndim=1)
    k = len(means)
    m = whole_number(name, m, k + 1, MAX_CYCLE)
    if not callable(semivariance):
        raise InputError("semivariance is not a function; give one from lags to 1 - correlation")
    check_memory(f"the exact regret of {k:,} arms", 32.0 * k * min(m, 2 * k), "use fewer arms")
    gaps = means.max() - means
    chances, luck = winners(means)
    sweep = luck.sum() - chances @ gaps + (np.full(k, gaps.mean()) if flag("shuffled", shuffled) else gaps)
    block = max(CELLS_A_BLOCK // k, k)
    commit = [
        _commit_regrets(luck, _at(semivariance, np.arange(start - k + 1, min(start + block, m)), k), shuffled)
        for start in range(k, m, block)
    ]
    return np.concatenate([sweep, *commit])


def _commit_regrets(luck: np.ndarray, semivariances: np.ndarray, shuffled: bool) -> np.ndarray:
    """The regret at each position whose k lags back to the sweep are all in `semivariances[arm, lag]`."""
    k = len(luck)
    if shuffled:
        return np.convolve(luck @ semivariances, np.full(k, 1 / k), "valid")
    positions = semivariances.shape[1] - k + 1
    return sum((luck[arm] * semivariances[arm, k - 1 - arm :][:positions] for arm in range(k)), np.zeros(1))


def _at(semivariance: Semivariance, lags: np.ndarray, k: int) -> np.ndarray:
    values = np.asarray(semivariance(lags.astype(np.float64)), dtype=np.float64)
    if (
        values.shape not in (lags.shape, (k, len(lags)))
        or not -1e-9 <= values.min() <= values.max() <= 2 + 1e-9
    ):
        raise InputError(
            f"semivariance gave an array of shape {values.shape} for {len(lags)} lags, or a value outside "
            "0 to 2; return 1 - correlation for each lag, or for each arm and lag"
        )
    return np.broadcast_to(values, (k, len(lags)))
