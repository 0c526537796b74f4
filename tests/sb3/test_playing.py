import pickle
import random
import subprocess
import sys
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import restless_gym as rg
from restless_gym.envs.making import make_scenario
from restless_gym.sb3 import ArmLstmPolicy, ArmPolicy, ArmQPolicy, ModelPlayer, make_vec_env, save_model
from restless_gym.sb3.normalising import normaliser_of
from restless_gym.simulator.measures import MEASURES
from restless_gym.simulator.rollout import roll_out

GP = "RestlessGP-v0"
SHORT = {"n_steps": 8, "batch_size": 16, "n_epochs": 1}
MODELS = {
    "ppo": (PPO, ArmPolicy, SHORT, {"history": 2}),
    "a2c": (A2C, "MlpPolicy", {}, {}),
    "dqn": (DQN, "MlpPolicy", {"buffer_size": 99, "learning_starts": 8}, {}),
    "recurrent": (
        RecurrentPPO,
        "MlpLstmPolicy",
        SHORT | {"policy_kwargs": {"lstm_hidden_size": 8}},
        {"observation": "last"},
    ),
}


def trained(name="a2c", wrap=lambda envs: envs, seed=0):
    algorithm, policy, settings, observed = MODELS[name]
    model = algorithm(policy, wrap(make_vec_env(GP, 2, horizon=7, **observed)), seed=seed, **settings).learn(
        16
    )
    for weights in model.policy.parameters():  # So that every input sways the actions.
        torch.nn.init.normal_(weights, std=0.5)
    return model


def regrets(player, episodes=range(3), seed=4):
    scenario = player.scenario_for(make_scenario(GP, horizon=12))
    return roll_out(scenario, player, seed, episodes, checkpoints=[5, 12]).curves


def regrets_by_hand(model, observed, episode):
    env, statistics = rg.RegretWrapper(gym.make(GP, horizon=12, **observed)), model.get_vec_normalize_env()
    observation, state, totals = env.reset(seed=4, options={"eval_episode": episode})[0], None, []
    for _ in range(12):
        seen = statistics.normalize_obs(observation) if statistics else observation
        arm, state = model.predict(seen, state, deterministic=True)
        observation, *_, info = env.step(arm)
        totals.append([info[key] for key in MEASURES])
    return totals[4], totals[11]


@pytest.mark.parametrize("wrap", [lambda envs: envs, VecNormalize], ids=["raw", "normalised"])
@pytest.mark.parametrize("name", MODELS)
def test_a_plainly_saved_model_plays_as_the_live_one(name, wrap, tmp_path):
    model = trained(name, wrap)
    model.save(tmp_path / "model")
    if wrap is VecNormalize:
        model.env.save(tmp_path / "vec_normalize.pkl")
    live, saved = ModelPlayer(model), ModelPlayer(tmp_path / "model.zip")
    assert type(saved.model) is type(model)
    assert live.notes == saved.notes
    assert ("greedily" if name == "dqn" else "sampled") in saved.notes[0]
    for player in (saved, pickle.loads(pickle.dumps(live))):
        assert player.fingerprint == live.fingerprint
        assert_array_equal(regrets(player), regrets(live))
    by_hand = [regrets_by_hand(model, MODELS[name][3], episode) for episode in range(3)]
    assert_allclose(regrets(ModelPlayer(tmp_path / "model", deterministic=True)), by_hand)


@pytest.mark.parametrize("name", ["a2c", "dqn", "recurrent"])
def test_missing_or_foreign_statistics_are_refused(name, tmp_path):
    model = trained(name, VecNormalize)
    model.save(tmp_path / "model")
    trained(name, VecNormalize, seed=1).env.save(tmp_path / "vec_normalize.pkl")
    for source in (tmp_path / "model.zip", type(model).load(tmp_path / "model")):
        with pytest.raises(rg.InputError, match="normalised observations"):
            ModelPlayer(source)
    model.env.save(tmp_path / "model.vecnormalize.pkl")
    save_model(model, tmp_path / "whole.zip")
    for file in ("model.zip", "whole.zip"):
        assert ModelPlayer(tmp_path / file).fingerprint == ModelPlayer(model).fingerprint


def test_rl_zoos_best_model_gets_its_runs_statistics_and_says_if_they_are_later(tmp_path):
    model, best, folder = (
        trained("a2c", VecNormalize),
        tmp_path / "best_model.zip",
        tmp_path / "RestlessGP-v0",
    )
    folder.mkdir()
    model.save(best), model.env.save(folder / "vecnormalize.pkl")
    with pytest.raises(rg.InputError, match="normalised observations"):
        ModelPlayer(best)
    (folder / "args.yml").touch()
    assert ModelPlayer(best).fingerprint == ModelPlayer(model).fingerprint
    assert "as in training" in ModelPlayer(best).notes[1]

    model.learn(64, reset_num_timesteps=False)
    model.save(tmp_path / "RestlessGP-v0.zip"), model.env.save(folder / "vecnormalize.pkl")
    assert "at the end of its run" in ModelPlayer(best).notes[1]
    assert_allclose(normaliser_of(ModelPlayer(best).model).obs_rms.mean, model.env.obs_rms.mean)


@pytest.mark.parametrize("name", ["a2c", "dqn"])
def test_a_model_loaded_onto_new_envs_is_played_as_it_last_trained_or_refused(name, tmp_path):
    model, plain, whole = trained(name, VecNormalize), tmp_path / "plain.zip", tmp_path / "whole.zip"
    load, right = type(model).load, regrets(ModelPlayer(model))
    model.save(plain), save_model(model, whole), model.env.save(tmp_path / "statistics")
    for frozen in (False, True):
        with pytest.raises(rg.InputError, match="not its own"):
            ModelPlayer(load(plain, VecNormalize(make_vec_env(GP, 2), training=not frozen)))
    own = VecNormalize.load(tmp_path / "statistics", make_vec_env(GP, 2))
    for loaded in (load(plain, own), load(whole, make_vec_env(GP, 2)), whole):
        assert_array_equal(regrets(pickle.loads(pickle.dumps(ModelPlayer(loaded)))), right)
    for wrap in (lambda envs: envs, VecNormalize):
        further = load(whole, wrap(make_vec_env(GP, 2))).learn(16)
        by_hand = [regrets_by_hand(further, {}, episode) for episode in range(3)]
        save_model(further, tmp_path / "further.zip")
        for source in (further, tmp_path / "further.zip"):
            player = ModelPlayer(source, deterministic=True)
            assert len(player.notes) == 1 + (wrap is VecNormalize)
            assert_allclose(regrets(player), by_hand)


@pytest.mark.parametrize("observation", ["summary", "last"])
@pytest.mark.parametrize(("horizon", "runs"), [(7, [16]), (8, [16]), (2000, [24]), (7, [24, 8])])
def test_a_dqn_loaded_onto_plain_envs_is_refused_only_if_it_was_normalised(
    horizon, runs, observation, tmp_path
):
    def envs(count):
        return make_vec_env(GP, count, horizon=horizon, observation=observation)

    for name, env in {"raw": envs(2), "normalised": VecNormalize(envs(2))}.items():
        model = DQN("MlpPolicy", env, buffer_size=99)
        for steps in runs:
            model.learn(steps, reset_num_timesteps=False)
        model.save(tmp_path / name)
    raw, normalised = (DQN.load(tmp_path / name, envs(3)) for name in ("raw", "normalised"))
    assert ModelPlayer(raw).fingerprint == ModelPlayer(tmp_path / "raw.zip").fingerprint
    with pytest.raises(rg.InputError, match="normalised observations"):
        ModelPlayer(normalised)


def test_a_raw_model_loaded_onto_statistics_is_refused(tmp_path):
    trained().save(tmp_path / "raw")
    with pytest.raises(rg.InputError, match="not its own"):
        ModelPlayer(A2C.load(tmp_path / "raw", trained(wrap=VecNormalize).env))


def test_normalised_rewards_alone_need_no_statistics(tmp_path):
    model = trained(wrap=lambda envs: VecNormalize(envs, norm_obs=False))
    model.save(tmp_path / "model")
    assert_array_equal(regrets(ModelPlayer(tmp_path / "model.zip")), regrets(ModelPlayer(model)))


class Restless:
    """Draws a varying number of values, from a global generator and from its own."""

    def __init__(self):
        self.rng = np.random.default_rng(0)

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        arms, lucky = self.rng.integers(5, size=len(observation)), observation[:, 0] > 0
        arms[lucky] = np.random.randint(5, size=lucky.sum())
        return arms, state


def test_a_dqn_that_samples_explores_repeatably_and_apart_in_each_episode():
    model, scenario = trained("dqn"), make_scenario(GP, horizon=1)
    model.exploration_rate = 0.5
    first, second = (
        roll_out(scenario, ModelPlayer(model, deterministic=False), 0, range(2048), logged=True).log["arm"]
        for _ in range(2)
    )
    assert_array_equal(first, second)
    greedy = roll_out(scenario, ModelPlayer(model), 0, range(1), logged=True).log["arm"]
    assert_allclose((first == greedy).reshape(8, 256).mean(axis=1), 0.5 + 0.5 / 5, atol=0.1)


@pytest.mark.parametrize("make", [trained, Restless])
def test_results_depend_on_the_seed_and_the_episode_alone(make):
    player = ModelPlayer(make())
    whole = regrets(player, range(250, 260))
    np.random.seed(9), torch.manual_seed(9)
    assert_array_equal(
        np.concatenate([regrets(player, range(250, 253)), regrets(player, range(253, 260))]), whole
    )
    assert not np.isin(regrets(player, range(250, 260), seed=5)[:, 1, 0], whole).any()


def test_loading_and_playing_leave_global_state_alone(tmp_path):
    def state():
        return (
            random.getstate(),
            np.random.get_state(),
            torch.get_rng_state().numpy(),
            torch.get_num_threads(),
        )

    trained().save(tmp_path / "model")
    before = state()
    regrets(ModelPlayer(tmp_path / "model.zip"))
    np.testing.assert_equal(state(), before)


def test_a_trace_with_few_windows_is_played_and_never_repeated():
    scenario = make_scenario("RestlessTrace-v0", data=np.random.default_rng(0).random((200, 5)), horizon=10)
    player = ModelPlayer(trained())
    assert roll_out(scenario, player, 0, range(6)).curves.shape == (6, 1, 3)
    with pytest.raises(rg.InputError, match="holds 6"):
        roll_out(scenario, player, 0, range(7))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"history": 1}, "history=2"),
        ({"observation": "last"}, "'summary'"),
    ],
)
def test_a_mismatch_is_named(settings, words):
    with pytest.raises(rg.InputError, match=words):
        ModelPlayer(trained("ppo")).scenario_for(make_scenario(GP, **settings))


SHARED = {
    "ppo": (PPO, ArmPolicy, SHORT),
    "a2c": (A2C, ArmPolicy, {}),
    "dqn": (DQN, ArmQPolicy, {"buffer_size": 99}),
    "recurrent": (RecurrentPPO, ArmLstmPolicy, SHORT),
}


@pytest.mark.parametrize("arms", [2, 9])
@pytest.mark.parametrize("name", SHARED)
def test_a_shared_policy_plays_other_arms_as_one_built_for_them_would(name, arms):
    algorithm, policy, settings = SHARED[name]
    five, native = (
        algorithm(policy, make_vec_env(GP, 2, history=2, n_arms=n), **settings) for n in (5, arms)
    )
    torch.manual_seed(0)
    for weights in five.policy.parameters():
        torch.nn.init.normal_(weights, std=0.5)
    native.policy.load_state_dict(five.policy.state_dict())
    scenario = make_scenario(GP, n_arms=arms, horizon=15)
    played = [
        roll_out(player.scenario_for(scenario), player, 0, range(3), logged=True).log["arm"]
        for player in map(ModelPlayer, (five, native))
    ]
    assert_array_equal(*played)
    assert five.action_space.n == five.policy.action_space.n == 5


@pytest.mark.parametrize("model", [lambda: trained("a2c"), lambda: trained("ppo", VecNormalize)])
def test_other_models_are_refused_on_other_arms(model):
    with pytest.raises(rg.InputError, match=r"on 5 arms.* has 3"):
        ModelPlayer(model()).scenario_for(make_scenario(GP, n_arms=3))


def test_a_model_of_wrapped_observations_is_refused():
    with pytest.raises(rg.InputError, match="wrapper"):
        regrets(ModelPlayer(trained(wrap=lambda envs: VecFrameStack(envs, 11))))


def test_a_damaged_or_absent_file_gets_one_line(tmp_path):
    trained().save(tmp_path / "model")
    whole = (tmp_path / "model.zip").read_bytes()
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("notes.txt", "no model")
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (b"", whole[:middle], flipped, (tmp_path / "other.zip").read_bytes()):
        (tmp_path / "bad.zip").write_bytes(content)
        with pytest.raises(rg.InputError, match=r"^\S*bad.zip is damaged[^\n]*$"):
            ModelPlayer(tmp_path / "bad.zip")
    with pytest.raises(rg.InputError, match="cannot read"):
        ModelPlayer(tmp_path / "absent.zip")


def test_without_the_extra_the_player_imports_and_a_model_says_what_to_install(tmp_path):
    trained().save(tmp_path / "model")
    script = """
import sys
sys.modules["torch"] = sys.modules["stable_baselines3"] = None
import restless_gym.sb3 as sb3
for attempt in (lambda: sb3.ModelPlayer("model.zip"), lambda: sb3.ArmPolicy):
    try:
        attempt()
    except (ValueError, ImportError) as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert [line.endswith("pip install 'restless-gym[sb3]'") for line in done.stdout.splitlines()] == [
        True,
        True,
    ]
