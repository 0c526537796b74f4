"""PPO for one arm a step, whose exploration bonus comes from the arms that were best in hindsight.

An entropy bonus spreads chance over all arms, however hopeless. The guide is instead the cross-entropy to
the arm that turned out best, which the simulator knows. Alone, it would teach Thompson sampling, and every
step informs it about every arm. The policy still sees nothing but its observation.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from restless_gym.sb3.centring import RecentMean
from restless_gym.sb3.networks import ArmNetworks
from restless_gym.sb3.updates import OwnLossPPO
from restless_gym.sb3.vec_env import RestlessVecEnv

# Thompson sampling looks at other arms too much at random. So the guide fits the scores over this number,
# which makes the policy firmer.
_FIRMNESS = 4.0
# To keep it looking, a best arm counts for more if it was not just played, and the more the longer it rested.
_SWITCH_WEIGHT, _WEIGHT_A_STEP = 2.5, 0.09
_LONGEST_REST = 1000
# Where the best arm changes often, finding it is worth little. The guide is trusted as far as the best arm
# is likely to last for this many steps.
_LASTING = 12
# Of the guide's first weight, at the end of the run.
_LAST_SHARE = 0.25


class _Samples(NamedTuple):
    features: Tensor
    arms: Tensor
    log_chances: Tensor
    #: [sample, arm]: the weight of each arm in the guide.
    targets: Tensor
    values: Tensor
    returns: Tensor
    advantages: Tensor


class GuidedPPO(OwnLossPPO):
    """PPO for `ArmPolicy` on `make_vec_env`. It takes PPO's keywords, and `PPO.load` reads its files too.

    It learns from the gap between the best arm and the played one, which it scales itself, and not from the
    reward. The guide's weight falls from `guide_coef` to a quarter of that. On wrapped or other envs, which
    reveal no gaps, and with other policies or a budget, it is plain PPO.
    """

    #: [env, arm]: the steps since each arm was played.
    _rests = np.empty(0)
    unsaved = (*OwnLossPPO.unsaved, "_rests")

    def __init__(self, *arguments: Any, guide_coef: float = 0.7, **settings: Any) -> None:
        self.guide_coef, self.mean_gap = guide_coef, RecentMean(memory=6)
        super().__init__(*arguments, **settings)

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        if not (isinstance(env, RestlessVecEnv) and isinstance(self.policy.mlp_extractor, ArmNetworks)):
            return super().collect_rollouts(env, callback, rollout_buffer, n_rollout_steps)
        policy: Any = self.policy
        policy.set_training_mode(False)
        callback.on_rollout_start()
        steps, ahead = [], np.zeros((n_rollout_steps, env.num_envs), np.float32)
        rests, unplayed = self._rests, env.scenario.horizon / 2
        if not env.simulator.times.any() or rests.shape != (env.num_envs, env.scenario.n_arms):
            self._rests = rests = np.full((env.num_envs, env.scenario.n_arms), unplayed, np.float32)
        with torch.no_grad():
            for step in range(n_rollout_steps):
                features = policy.features_extractor(self.latest_observations())
                hidden = torch.from_numpy(np.stack([env.gaps(), rests], 1, dtype=np.float32)).to(self.device)
                choice = policy.action_dist.proba_distribution(policy.mlp_extractor.forward_actor(features))
                arms = choice.sample()
                dones, infos = self.take_step(env, arms.cpu().numpy(), callback)
                if not callback.on_step():
                    return False
                steps.append((features, arms, choice.log_probs, hidden))
                rests += 1
                rests[np.arange(env.num_envs), arms.cpu().numpy()], rests[dones] = 0, unplayed
                rollout_buffer.episode_starts[(step + 1) % n_rollout_steps] = dones
                if cut := [index for index in np.flatnonzero(dones) if infos[index]["TimeLimit.truncated"]]:
                    last = torch.from_numpy(np.array([infos[index]["terminal_observation"] for index in cut]))
                    ahead[step, cut] = policy.predict_values(last.to(features))[:, 0].cpu().numpy()
            features, arms, log_chances, hidden = map(torch.stack, zip(*steps, strict=True))
            self.samples = self._credited(features, arms, log_chances, hidden, ahead, dones)
        callback.on_rollout_end()
        return True

    def _credited(
        self,
        features: Tensor,
        arms: Tensor,
        log_chances: Tensor,
        hidden: Tensor,
        ahead: np.ndarray,
        dones: np.ndarray,
    ) -> _Samples:
        """The arrays are [step, env, ...]. `ahead` holds the values where episodes were cut short."""
        buffer, played, (gaps, rests) = self.rollout_buffer, arms[..., None], hidden.unbind(2)
        missed = gaps.gather(2, played)[..., 0].cpu().numpy()
        buffer.rewards[:] = self.mean_gap.after(missed) - missed + self.gamma * ahead
        buffer.values[:] = [self._values(step).cpu().numpy() for step in features]
        buffer.compute_returns_and_advantage(self.policy.predict_values(self.latest_observations()), dones)
        estimates = map(buffer.to_torch, (buffer.values, buffer.returns, buffer.advantages))
        parts = (features, played, log_chances.gather(2, played)[..., 0], _targets(gaps, rests), *estimates)
        return _Samples(*(part.flatten(0, 1) for part in parts))

    def _values(self, features: Tensor) -> Tensor:
        return self.policy.value_net(self.policy.mlp_extractor.forward_critic(features))[:, 0]

    def losses(self, batch: _Samples, left: float) -> dict[str, Tensor]:
        # A softmax is several times faster along the first axis.
        scores = self.policy.mlp_extractor.forward_actor(batch.features).T
        log_chances = scores.log_softmax(0)
        log_ratios = log_chances.gather(0, batch.arms.T)[0] - batch.log_chances
        guide = -_FIRMNESS * (batch.targets.T * (scores / _FIRMNESS).log_softmax(0)).sum(0).mean()
        entropy = (log_chances.exp() * log_chances).sum(0).mean()
        losses = self.clipped_losses(log_ratios, self._values(batch.features), batch, left)
        losses["loss"] += self.guide_coef * _LAST_SHARE ** (1 - left) * guide
        if self.ent_coef:
            losses["loss"] += self.ent_coef * entropy
        return losses | {"guide_loss": guide, "entropy_loss": entropy}


def _targets(gaps: Tensor, rests: Tensor) -> Tensor:
    """[step, env, arm]. Arms that tie for best share a step's weight."""
    best = (gaps == 0).float()
    best /= best.sum(2, keepdim=True)
    trust = float((best[1:] * best[:-1]).sum(2).mean().nan_to_num()) ** _LASTING
    extra = _SWITCH_WEIGHT * rests.sign() + _WEIGHT_A_STEP * rests.clamp(max=_LONGEST_REST)
    targets = best * (1 + trust * extra)
    return targets * (trust / targets.sum(2).mean())
