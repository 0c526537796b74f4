"""An env's pay-offs as one array."""

from typing import Any

import numpy as np

from restless_gym.checks import whole_number
from restless_gym.envs.making import make_scenario
from restless_gym.errors import InputError
from restless_gym.jit.compiling import inlined
from restless_gym.jit.noise import Stream
from restless_gym.limits import MAX_EPISODES, MAX_SEED, check_memory
from restless_gym.simulator.episodes import batches
from restless_gym.waiting import waiting


@waiting("sampling paths")
def sample_paths(env_id: str, episodes: int = 1, seed: int = 0, **env_kwargs: Any) -> np.ndarray:
    """The pay-offs that `compare` plays with this seed, as [episode, step, arm] with the arms permuted."""
    scenario = make_scenario(env_id, **env_kwargs)
    if scenario.reacts:
        raise InputError(f"{env_id}'s pay-offs depend on what is played, so it has no paths; use rg.rollout")
    shape = (whole_number("episodes", episodes, 1, MAX_EPISODES), scenario.horizon, scenario.n_arms)
    seed = whole_number("seed", seed, 0, MAX_SEED)
    check_memory(f"paths of shape {shape}", 8 * np.prod(shape, dtype=float), "ask for fewer, or shorter ones")
    paths, done = np.empty(shape), 0
    for batch in batches(scenario, seed, Stream.EVALUATION, range(shape[0])):
        for block in batch.blocks():
            _copy_dealt(block, batch.order, paths, done, batch.time - block.shape[1])
        done += len(batch.keys)
    return paths


@inlined
def _copy_dealt(block: np.ndarray, order: np.ndarray, paths: np.ndarray, episode: int, time: int) -> None:
    for lane in range(block.shape[0]):
        path = paths[episode + lane, time:]
        for step in range(block.shape[1]):
            for arm in range(block.shape[2]):
                path[step, arm] = block[lane, step, np.uint64(order[lane, arm])]
