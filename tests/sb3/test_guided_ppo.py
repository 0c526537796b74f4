import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3 import PPO

import restless_gym as rg
from restless_gym.sb3 import ArmPolicy, GuidedPPO, load_model, make_vec_env, train
from restless_gym.sb3.adam import EagerAdam
from restless_gym.sb3.guide import guide_weights

GP = "RestlessGP-v0"
BRIEF = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


@pytest.mark.parametrize("ending", ["terminate", "truncate"])
def test_its_advantages_are_those_of_plain_ppo_on_centred_regrets(ending, monkeypatch):
    monkeypatch.setattr("restless_gym.sb3.centring.RecentMean.after", lambda *_: 0.0)
    models = []
    for kind in (PPO, GuidedPPO):
        monkeypatch.setattr(kind, "train", lambda _: None)
        envs = make_vec_env(
            GP, 4, 0, stagger=True, scale_rewards=True, reward="regret", horizon=8, ending=ending
        )
        models.append(kind(ArmPolicy, envs, **BRIEF).learn(64))
    plain, guided = models[0].rollout_buffer, models[1].samples
    assert_array_equal(guided.arms.ravel(), plain.actions.ravel())
    for ours, theirs in (guided.advantages, plain.advantages), (guided.log_chances, plain.log_probs):
        assert_allclose(ours, theirs.ravel(), atol=1e-4)


def test_gaps_are_those_of_the_means_where_the_law_knows_them():
    settings = {"n_envs": 3, "seed": 0, "stagger": True, "horizon": 6, "redraw": 0.3}
    noisy = make_vec_env("RestlessJumps-v0", **settings)
    exact = make_vec_env("RestlessJumps-v0", noise=0, reward="regret", **settings)
    noisy.reset(), exact.reset()
    gaps, regrets = [], []
    for arms in np.random.default_rng(0).integers(5, size=(20, 3)):
        gaps.append(noisy.gaps()[range(3), arms])
        regrets.append(-exact.step(arms)[1])
        noisy.step(arms)
    assert_allclose(np.array(gaps) / np.max(gaps), np.array(regrets) / np.max(regrets), atol=1e-6)


def test_the_guide_fades_where_the_best_arm_does_not_last():
    rests = torch.zeros(32, 50, 3)
    steady, noise = (
        torch.tensor([1.0, 0, 2]).expand_as(rests),
        torch.from_numpy(np.random.default_rng(0).random(rests.shape)),
    )
    assert_allclose(guide_weights(steady, rests, 1)[0].mean((0, 1)), [0, 1, 0])
    assert guide_weights(noise.amax(2, keepdim=True) - noise, rests, 1)[0].max() < 1e-4


def test_tied_arms_share_the_last_place_in_the_budget():
    gaps = torch.tensor([1.0, 0, 2, 1]).expand(2, 1, 4)
    to_play, to_rest = (weights[0, 0] for weights in guide_weights(gaps, 0 * gaps, 2))
    assert_allclose(to_play / (to_play + to_rest), [0.5, 1, 0, 0.5])


def test_the_guide_teaches_in_a_run_that_is_too_short_for_ppo_alone():
    options = {"steps": 20_000, "env_kwargs": {"horizon": 200}, "progress": False}
    sizes = {"n_envs": 64, "batch_size": 256}
    models = {
        str(coef): train(GP, hyperparameters=sizes | {"guide_coef": coef}, **options) for coef in (0, 0.7)
    }
    episodes = rg.compare(GP, models, 256, env_kwargs={"horizon": 200}, progress=False).episodes
    regret = episodes.groupby("agent", observed=True)["regret_hindsight"].mean()
    assert regret["0.7"] < 0.6 * regret["0"]


def test_noisy_arms_are_observed_through_the_evidence():
    model = train(GP, steps=1, env_kwargs={"horizon": 5, "noise_share": 0.3}, hyperparameters={"n_envs": 64})
    assert model.observation_space.shape == (rg.feature_count(5),)


def test_a_loaded_model_trains_on_as_plain_ppo_where_no_gaps_are_known(tmp_path):
    GuidedPPO(ArmPolicy, make_vec_env(GP, 2), **BRIEF).learn(32).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert type(model) is GuidedPPO
    before = model.policy.parameters_to_vector()
    model = GuidedPPO.load(tmp_path / "model", gym.make(GP)).learn(16)
    assert (model.policy.parameters_to_vector() != before).any()
    assert GuidedPPO("MlpPolicy", make_vec_env(GP, 2), **BRIEF).learn(32).rollout_buffer.full


def test_eager_adam_takes_adams_steps_and_spares_the_import():
    ends = []
    for kind in (torch.optim.Adam, EagerAdam):
        weights = torch.nn.Parameter(torch.arange(3.0))
        optimizer = kind([weights], lr=0.1)
        for _ in range(3):
            optimizer.zero_grad()
            weights.cos().sum().backward()
            optimizer.step()
            optimizer.load_state_dict(optimizer.state_dict())
        ends.append(weights.detach())
    assert torch.equal(*ends)
    program = (
        "import sys; from restless_gym.sb3 import train; "
        f"train('{GP}', steps=1, env_kwargs={{'horizon': 5}}); assert 'torch._dynamo' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
