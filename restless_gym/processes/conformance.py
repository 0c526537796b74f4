"""The check that every process must pass, ours and users' alike."""

import pickle
from typing import Any

import cloudpickle
import numpy as np

from restless_gym.checks import real_array, whole_number
from restless_gym.errors import InputError
from restless_gym.jit.noise import START_CHANNEL, Stream, episode_keys
from restless_gym.limits import MAX_PAYOFF
from restless_gym.processes.base import Draws, Process
from restless_gym.waiting import waiting

# Wide enough that a right process fails about once in a hundred million comparisons.
_STANDARD_ERRORS = 6


@waiting("checking the process")
def check_process(process: Process, horizon: int = 200, episodes: int = 2000) -> None:
    """Raise InputError, naming the rule broken, unless `process` keeps the contract.

    Its pay-offs must be finite and in the declared range; depend on the noise alone, and not on the
    block size, the batch or a copy; and have the declared means and a steady spread from the first
    step on. The last two are tested on `episodes` paths, so small errors pass.
    """
    horizon, episodes = (
        whole_number("horizon", horizon, 2, 10**6),
        whole_number("episodes", episodes, 30, 10**6),
    )
    real_array("the process's means", getattr(process, "means", None), 1)
    process.prepare(horizon)
    paths = _paths(process, range(episodes), horizon, horizon)
    check_payoffs(process, paths, 0)
    few, sent = range(3), pickle.loads(cloudpickle.dumps(process))
    for other, fault in [
        (
            _paths(process, range(episodes), horizon, horizon)[:3],
            "differ between two runs; take all randomness from `draws`",
        ),
        (_paths(process, few, horizon, horizon), "depend on the other episodes; treat each on its own"),
        (
            _paths(process, few, horizon, 7),
            "depend on the block size; call `draws` outside the loop over steps, and set `state[:]` in place",
        ),
        (_paths(sent, few, horizon, horizon), "change when it is pickled, so workers would disagree"),
    ]:
        if not np.allclose(other, paths[:3], rtol=0, atol=1e-9 * np.abs(paths[:3]).max()):
            raise InputError(f"{type(process).__name__}'s pay-offs {fault}")
    if process.independent_episodes:
        _check_moments(process, paths)


def check_payoffs(process: Process, block: np.ndarray, time: int) -> None:
    """Refuse a block, which starts at step `time`, with a cell that is NaN or out of range."""
    low, high = process.payoff_range or (-MAX_PAYOFF, MAX_PAYOFF)
    if not (low <= block.min() and block.max() <= high):
        lane, step, arm = np.argwhere(~((low <= block) & (block <= high)))[0]
        raise InputError(
            f"{type(process).__name__}.fill gave {block[lane, step, arm]} for arm {arm} at step "
            f"{time + step}; it must write a number from {low:g} to {high:g} into every cell of `out`"
        )


def _paths(process: Process, episodes: range, horizon: int, steps: int) -> np.ndarray:
    keys = episode_keys(0, Stream.TUNING, np.array(episodes))
    means = np.tile(np.asarray(process.means, np.float64), (len(keys), 1))
    state, blocks = process.start(Draws(keys, means, horizon, channel=START_CHANNEL)), []
    for time in range(0, horizon, steps):
        block = np.full((len(keys), min(steps, horizon - time), process.n_arms), np.nan)
        process.fill(state, Draws(keys, means, horizon, time, block.shape[1]), block)
        blocks.append(block)
    return np.concatenate(blocks, axis=1)


def _check_moments(process: Process, paths: np.ndarray) -> None:
    centred = paths - process.means
    spread = np.sqrt((centred**2).mean(axis=(0, 1)))
    rounding = 1e-9 * np.abs(paths).max()
    tests: list[tuple[np.ndarray, Any, str]] = [
        (centred.mean(axis=1), rounding, "does not have the declared mean; correct `means`"),
        (centred[:, 0], spread, "starts away from its mean; draw `start` from the stationary law"),
        (
            centred[:, 0] ** 2 - centred[:, -1] ** 2,
            rounding**2,
            "starts with another spread; draw `start` from the stationary law",
        ),
    ]
    for samples, least_deviation, fault in tests:
        error = np.maximum(samples.std(axis=0), least_deviation) / np.sqrt(len(samples))
        wrong = np.flatnonzero(np.abs(samples.mean(axis=0)) > _STANDARD_ERRORS * error + rounding)
        if wrong.size:
            raise InputError(f"{type(process).__name__}'s arm {wrong[0]} {fault}")
