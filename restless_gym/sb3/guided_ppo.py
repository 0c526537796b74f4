"""PPO for one arm a step, which explores as the guide says."""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from restless_gym.sb3.centring import RecentMean
from restless_gym.sb3.guide import FIRMNESS, Lesson
from restless_gym.sb3.networks import ArmNetworks
from restless_gym.sb3.updates import OwnLossPPO
from restless_gym.sb3.vec_env import RestlessVecEnv


class _Samples(NamedTuple):
    features: Tensor
    arms: Tensor
    log_chances: Tensor
    to_play: Tensor
    values: Tensor
    returns: Tensor
    advantages: Tensor


class GuidedPPO(OwnLossPPO):
    """PPO for `ArmPolicy` on `make_vec_env`. It takes PPO's keywords, and `PPO.load` reads its files too.

    It learns from the gap between the best arm and the played one, which it scales itself, and not from the
    reward. The guide's weight falls from `guide_coef` to a quarter of that. On wrapped or other envs, which
    reveal no gaps, and with other policies or a budget, it is plain PPO.
    """

    #: It is saved with the model.
    mean_gap: RecentMean | None = None

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        if not (isinstance(env, RestlessVecEnv) and isinstance(self.policy.mlp_extractor, ArmNetworks)):
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        policy: Any = self.policy
        policy.set_training_mode(False)
        callback.on_rollout_start()
        steps, ahead = [], np.zeros((n_rollout_steps, env.num_envs), np.float32)
        guide, every_arm = self.guide_of(env), np.arange(env.scenario.n_arms)
        with torch.no_grad():
            for step in range(n_rollout_steps):
                features = policy.features_extractor(self.latest_observations())
                choice = policy.action_dist.proba_distribution(policy.mlp_extractor.forward_actor(features))
                arms = choice.sample()
                guide.watch(arms.cpu().numpy()[:, None] == every_arm)
                dones, infos = self.take_step(env, arms.cpu().numpy(), callback)
                if not callback.on_step():
                    return False
                steps.append((features, arms, choice.log_probs))
                rollout_buffer.episode_starts[(step + 1) % n_rollout_steps] = dones
                if cut := [index for index in np.flatnonzero(dones) if infos[index]["TimeLimit.truncated"]]:
                    last = torch.from_numpy(np.array([infos[index]["terminal_observation"] for index in cut]))
                    ahead[step, cut] = policy.predict_values(last.to(features))[:, 0].cpu().numpy()
            features, arms, log_chances = map(torch.stack, zip(*steps, strict=True))
            lesson = guide.lesson(n_rollout_steps, self.device)
            self.samples = self._credited(features, arms, log_chances, lesson, ahead, dones)
        callback.on_rollout_end()
        return True

    def _credited(
        self,
        features: Tensor,
        arms: Tensor,
        log_chances: Tensor,
        lesson: Lesson,
        ahead: np.ndarray,
        dones: np.ndarray,
    ) -> _Samples:
        """The arrays are [step, env, ...]. `ahead` holds the values where episodes were cut short."""
        buffer, played = self.rollout_buffer, arms[..., None]
        self.mean_gap = self.mean_gap or RecentMean(memory=6)
        missed = lesson.gaps.gather(2, played)[..., 0].cpu().numpy()
        buffer.rewards[:] = self.mean_gap.after(missed) - missed + self.gamma * ahead
        buffer.values[:] = [self._values(step).cpu().numpy() for step in features]
        buffer.compute_returns_and_advantage(self.policy.predict_values(self.latest_observations()), dones)
        estimates = map(buffer.to_torch, (buffer.values, buffer.returns, buffer.advantages))
        parts = (features, played, log_chances.gather(2, played)[..., 0], lesson.to_play, *estimates)
        return _Samples(*(part.flatten(0, 1) for part in parts))

    def _values(self, features: Tensor) -> Tensor:
        return self.policy.value_net(self.policy.mlp_extractor.forward_critic(features))[:, 0]

    def losses(self, batch: _Samples, left: float) -> dict[str, Tensor]:
        # A softmax is several times faster along the first axis.
        scores = self.policy.mlp_extractor.forward_actor(batch.features).T
        log_chances = scores.log_softmax(0)
        log_ratios = log_chances.gather(0, batch.arms.T)[0] - batch.log_chances
        guide = -FIRMNESS * (batch.to_play.T * (scores / FIRMNESS).log_softmax(0)).sum(0).mean()
        entropy = (log_chances.exp() * log_chances).sum(0).mean()
        losses = self.clipped_losses(log_ratios, self._values(batch.features), batch, left)
        losses["loss"] += self.guide_weight(left) * guide
        if self.ent_coef:
            losses["loss"] += self.ent_coef * entropy
        return losses | {"guide_loss": guide, "entropy_loss": entropy}
