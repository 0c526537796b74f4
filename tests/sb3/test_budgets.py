"""Training and playing models under a budget."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.vec_env import VecNormalize

import restless_gym as rg
from restless_gym import InputError
from restless_gym.cli import main
from restless_gym.envs.catalogue import FAMILIES
from restless_gym.sb3 import (
    ArmLstmPolicy,
    ArmPolicy,
    ArmPPO,
    learning_curve,
    load_model,
    make_vec_env,
    save_model,
    train,
)
from restless_gym.simulator.bounds import induction_for

GP, ADHERENCE = "RestlessGP-v0", "RestlessAdherence-v0"
SMALL = {"n_arms": 6, "budget": 2, "horizon": 6}
BRIEF = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0}
PROBLEMS = [
    *((env_id, {}) for env_id, family in FAMILIES.items() if family.share),
    (GP, {"history": 2}),
    (GP, {"observation": "evidence"}),
]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def played(env_id, model, **settings):
    return rg.rollout(env_id, model, episodes=2, env_kwargs=SMALL | settings)


@pytest.mark.parametrize(("env_id", "settings"), PROBLEMS)
def test_the_env_plays_the_set_that_was_drawn_and_scored(env_id, settings):
    envs = make_vec_env(env_id, 3, 0, **SMALL, **settings)
    model, seen = ArmPPO(ArmPolicy, envs, **BRIEF).learn(24), torch.tensor(envs.reset())
    masks, _, log_probs = model.policy(seen)
    infos = envs.step(masks.numpy().clip(-1, 1))[3]
    assert_array_equal([info["arms"] for info in infos], masks.nonzero()[:, 1].view(3, 2))
    assert torch.equal(model.policy.evaluate_actions(seen, masks)[1], log_probs)
    assert model.policy.parameters_to_vector().std() < 1


@pytest.mark.parametrize(("algorithm", "keywords"), [(PPO, BRIEF), (A2C, {}), (ArmPPO, BRIEF)])
def test_plain_code_on_a_single_env_saves_the_budget(algorithm, keywords):
    model = algorithm(ArmPolicy, gym.make(ADHERENCE, **SMALL), **keywords)
    before = model.policy.parameters_to_vector()
    model.learn(16).save("model")
    assert (model.policy.parameters_to_vector() != before).any()
    assert type(load_model("model")) is algorithm
    assert PPO.load("model").predict(model.observation_space.sample())[0].sum() == 2
    with pytest.raises(ValueError, match="budget=3"):
        algorithm.load("model", gym.make(ADHERENCE, n_arms=6, budget=3))


@pytest.mark.parametrize(("env_id", "settings"), [(ADHERENCE, {}), *PROBLEMS[-2:]])
def test_a_saved_model_plays_other_arms_and_budgets(env_id, settings):
    ArmPPO(ArmPolicy, make_vec_env(env_id, **SMALL, **settings), **BRIEF).save("model")
    for arms, budget in (6, 4), (9, 9):
        player = rg.sb3.ModelPlayer("model.zip")
        assert len(played(env_id, player, n_arms=arms, budget=budget)) == 2 * 6 * budget
        env = gym.make(env_id, n_arms=arms, budget=budget, **settings)
        seen = env.reset(seed=0)[0]
        player.reset([env.unwrapped.problem], [])
        assert player.act(seen[None]).sum() == budget


@pytest.mark.parametrize(("env_id", "settings"), [(ADHERENCE, {}), (GP, {}), (GP, {"observation": "last"})])
def test_a_stock_policy_is_played_with_and_without_statistics(env_id, settings):
    envs = make_vec_env(env_id, **SMALL, **settings)
    PPO("MlpPolicy", envs, **BRIEF).learn(8).save("raw")
    normalised = PPO("MlpPolicy", VecNormalize(envs), **BRIEF).learn(8)
    normalised.save("lost")
    save_model(normalised, "kept")
    results = rg.compare(env_id, ["raw.zip", "kept.zip"], 2, env_kwargs=SMALL, progress=False)
    assert len(results.episodes) == 4
    with pytest.raises(InputError, match="normalised observations"):
        played(env_id, "lost.zip")
    with pytest.raises(InputError, match="use budget=2"):
        played(env_id, "raw.zip", budget=3)


@pytest.mark.parametrize(
    ("trained_on", "budget", "played_on", "new_budget", "words"),
    [
        (GP, None, GP, 2, "trained with no budget"),
        (GP, 2, GP, None, "use budget=2"),
        (GP, 2, ADHERENCE, 2, "other observations"),
        (ADHERENCE, 2, GP, 2, "other observations"),
        (ADHERENCE, 2, "RestlessRestart-v0", 2, "other observations"),
    ],
)
def test_a_model_for_other_rules_is_refused(trained_on, budget, played_on, new_budget, words):
    model = PPO(ArmPolicy, make_vec_env(trained_on, n_arms=6, budget=budget), **BRIEF)
    with pytest.raises(InputError, match=words):
        played(played_on, model, budget=new_budget)


def test_what_cannot_take_a_budget_says_so():
    for algorithm in "dqn", "recurrent-ppo", "hindsight-ppo":
        with pytest.raises(InputError, match="use ppo or a2c"):
            train(ADHERENCE, algorithm=algorithm)
    env = gym.make(ADHERENCE, **SMALL)
    with pytest.raises(InputError, match="under a budget use ArmPolicy"):
        ArmLstmPolicy(env.observation_space, env.action_space, lambda _: 1.0)
    with pytest.raises(InputError, match="no wrapper"):
        PPO(ArmPolicy, gym.wrappers.RescaleAction(env, np.float32(0), np.float32(1)))
    with pytest.raises(InputError, match="use PPO"):
        ArmPPO(ArmPolicy, gym.make(GP)).learn(1)


def test_an_arms_lead_is_over_the_edge_of_the_budget():
    policy = PPO(ArmPolicy, gym.make(GP, n_arms=5, budget=2)).policy
    by_arm = [[payoff, 0, payoff, 0.4] for payoff in (0.5, 2.0, -1.0, 1.25)] + [[0, 1, 0, 0]]
    seen = torch.tensor([[*np.ravel(by_arm), 0.5]], dtype=torch.float32)
    for given in seen, seen.clone().requires_grad_():
        leads = policy.features_extractor(given).detach().view(5, -1)[:, 1]
        assert_allclose(leads, [-0.75, 1.5, -2.25, 0.75, 0])


@pytest.mark.parametrize(("env_id", "budget"), [("RestlessAge-v0", 5), ("RestlessChannel-v0", 30)])
def test_summed_rewards_are_scaled_to_about_one(env_id, budget):
    envs = make_vec_env(env_id, 16, 0, scale_rewards=True, n_arms=50, budget=budget)
    envs.reset()
    rewards = np.array([envs.step(np.zeros((16, 50)))[1] for _ in range(32)])
    assert abs(rewards.mean()) < 1
    assert 0.5 < rewards.std() < 5


def test_training_itself_finds_no_bounds(monkeypatch):
    bounds, target = [], "restless_gym.simulator.bounds.induction_for"
    monkeypatch.setattr(target, lambda *given: bounds.append(1) or induction_for(*given))
    monkeypatch.setattr("restless_gym.sb3.run.curve_marks", lambda *_: [])
    model = train(ADHERENCE, steps=64, env_kwargs=SMALL, hyperparameters={"n_envs": 4}, progress=False)
    assert model.ep_info_buffer[-1].keys() == {"r", "l", "t"}
    assert not bounds
    played(ADHERENCE, model)
    assert bounds


def test_arms_pay_for_the_places_that_they_take():
    """Playing an arm in state 0 pays 0.5, and leads to state 1, where the next play pays 1.2 and leads back.

    That is 0.85 a play, and arms in state 2 pay 1 for each. A learner that took the later play as free would
    rate the first at 0.5 + 1.2, and choose wrongly.
    """
    arm = {"transitions": np.eye(3)[[[0, 0, 2], [1, 0, 2]]], "rewards": [[0, 0, 0], [0.5, 1.2, 1]]}
    settings = arm | {"start": [0] * 15 + [2] * 5, "budget": 3, "horizon": 20}
    model = train("RestlessMDP-v0", steps=20_000, env_kwargs=settings, hyperparameters={"n_envs": 32})
    assert rg.rollout("RestlessMDP-v0", model, env_kwargs=settings)["payoff"].mean() > 0.97


def test_a_short_run_learns_to_look_ahead():
    """On the ring, playing pays nothing at once, so `myopic` is no better than `random`."""
    env_id, settings = "RestlessCirculant-v0", {"n_arms": 20, "horizon": 50}
    model = train(env_id, steps=25_000, env_kwargs=settings, hyperparameters={"n_envs": 32}, progress=False)
    agents = {"ppo": model, "random": "random", "whittle": "whittle"}
    episodes = rg.compare(env_id, agents, 64, env_kwargs=settings, progress=False).episodes
    regret = episodes.groupby("agent", observed=True)["regret_bound"].mean()
    assert (regret["random"] - regret["ppo"]) / (regret["random"] - regret["whittle"]) > 0.9


@pytest.mark.parametrize(
    ("env_id", "algorithm", "rival"), [(ADHERENCE, "ppo", "whittle"), (GP, "a2c", "d-ucb")]
)
def test_the_command_shows_a_curve_and_resumes_on_another_budget(
    env_id, algorithm, rival, capsys, monkeypatch
):
    monkeypatch.setattr("restless_gym.sb3.curve._MOST_EPISODES", 16)
    sets = [word for key, value in SMALL.items() for word in ("--set", f"{key}={value}")]
    with pytest.raises(SystemExit, match="0"):
        main(["train", env_id, "--algo", algorithm, "--steps", "64", "--hp", "n_envs=4", "--out", "m", *sets])
    assert rival in capsys.readouterr().out
    model = train(env_id, "m", resume=True, steps=64, env_kwargs={"n_arms": 9, "budget": 4, "horizon": 6})
    assert model.num_timesteps == 128
    assert model.predict(model.observation_space.sample())[0].sum() == 4


def test_a_curve_ends_where_large_matrices_change_in_the_middle():
    transitions = np.full((2, 24, 24), 1 / 24)
    settings = SMALL | {"transitions": transitions, "rewards": np.eye(2, 24)}
    options = {"steps": 1, "hyperparameters": {"n_envs": 2}, "env_kwargs": settings, "progress": False}
    train("RestlessMDP-v0", "m", **options)
    assert len(learning_curve(train("RestlessMDP-v0", "m", resume=True, **options))) == 2
    transitions[0, 12] = np.eye(24)[12]
    assert len(learning_curve(train("RestlessMDP-v0", "m", resume=True, **options))) == 1


def test_regrets_that_are_out_of_reach_are_refused_before_training():
    with pytest.raises(InputError, match="shorten the horizon"):
        make_vec_env(ADHERENCE, horizon=10**9)
    make_vec_env(ADHERENCE, horizon=10**9, regrets=False).reset()
