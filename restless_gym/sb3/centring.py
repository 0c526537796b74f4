"""Rewards less their recent mean, for on-policy learners."""

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn


class RecentMean:
    """The mean of about the last `memory` batches."""

    def __init__(self, memory: int) -> None:
        self.memory, self.mean, self.batches = memory, 0.0, 0

    def after(self, batch: np.ndarray) -> float:
        self.batches += 1
        self.mean += (float(np.mean(batch)) - self.mean) / min(self.batches, self.memory)
        return self.mean


class CentredRewards(VecEnvWrapper):
    """Episodes have a fixed length, so a shift of all rewards changes no policy's rank.

    Unshifted, a value is mostly the mean reward times the steps ahead. The critic then spends itself on that
    level, which moves as the policy improves, and blurs the small differences that tell when to explore.
    """

    def __init__(self, venv: VecEnv) -> None:
        super().__init__(venv)
        self._mean = RecentMean(memory=100)

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards - self._mean.after(rewards), dones, infos
