"""All that is read from Stable-Baselines3 beyond its public names. Its version is bounded for this file."""

from typing import Any

import cloudpickle
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecNormalize


def last_observations(model: BaseAlgorithm) -> np.ndarray | None:
    """What the model last trained on. Giving it another env, as `load(env=...)` does, drops them."""
    return model._last_obs if isinstance(model._last_obs, np.ndarray) else None


class OwnUpdatePPO(PPO):
    """For a subclass that writes its own `train` and `collect_rollouts`."""

    #: The attributes that `save` leaves out.
    unsaved: tuple[str, ...] = ()

    def latest_observations(self) -> torch.Tensor:
        return torch.tensor(self._last_obs, dtype=torch.float32, device=self.device)

    def take_step(
        self, env: VecEnv, actions: np.ndarray, callback: BaseCallback
    ) -> tuple[np.ndarray, list[dict[str, Any]]]:
        """Which episodes ended, and the infos. Callbacks find PPO's names in their `locals`."""
        new_obs, rewards, dones, infos = env.step(actions)
        self.num_timesteps += env.num_envs
        callback.update_locals(locals())
        self._update_info_buffer(infos, dones)
        self._last_obs, self._last_episode_starts = new_obs, dones  # type: ignore[assignment]
        return dones, infos

    def begin_update(self) -> float:
        """Count an update and set its learning rate. Returns the share of the run that is left."""
        self._n_updates += 1
        self._update_learning_rate(self.policy.optimizer)
        return self._current_progress_remaining

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), *self.unsaved]


def last_raw_observations(model: BaseAlgorithm) -> np.ndarray | None:
    """Under VecNormalize, those after the last step. Otherwise an off-policy model keeps those before it."""
    return model._last_original_obs if isinstance(model._last_original_obs, np.ndarray) else None


def steps_of_last_run(model: BaseAlgorithm) -> int:
    return model.num_timesteps - model._num_timesteps_at_start


def pickled(wrapper: VecNormalize) -> bytes:
    """Pickling drops two attributes, and fails where they are gone, as in a wrapper that was loaded."""
    for name in ("class_attributes", "returns"):
        vars(wrapper).setdefault(name, {})
    return cloudpickle.dumps(wrapper)
