"""What is assumed of Stable-Baselines3 beyond its public names."""

import ast
import pickle
import re
from pathlib import Path

import pytest
import sb3_contrib
import stable_baselines3
from stable_baselines3 import A2C, DQN
from stable_baselines3.common.vec_env import VecNormalize

from restless_gym import sb3
from restless_gym.sb3 import internals, make_vec_env

# What SB3's guides to custom policies and callbacks say to override.
HOOKS = {"_build_mlp_extractor", "_predict", "_on_step", "_on_rollout_start", "_on_training_end"}


def test_only_one_file_touches_private_names():
    folders = [Path(package.__file__).parent for package in (stable_baselines3, sb3_contrib)]
    source = "".join(path.read_text("utf-8") for folder in folders for path in folder.rglob("*.py"))
    private = set(re.findall(r"(?:self\.|def )(_[a-z]\w+)", source))
    assert private >= HOOKS
    for path in Path(sb3.__file__).parent.glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        used |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        assert path.name == "internals.py" or used & private <= HOOKS, path.name


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize("algorithm", [A2C, DQN])
def test_what_a_loaded_model_remembers(algorithm, normalised, tmp_path):
    envs = make_vec_env("RestlessGP-v0", 2)
    sizes = {"buffer_size": 50} if algorithm is DQN else {}
    model = algorithm("MlpPolicy", VecNormalize(envs) if normalised else envs, **sizes).learn(40)
    model.learn(80, reset_num_timesteps=False).save(tmp_path / "model")
    alone, on_envs = algorithm.load(tmp_path / "model"), algorithm.load(tmp_path / "model", envs)
    assert internals.last_observations(alone).shape == (2, 21)
    assert internals.last_observations(on_envs) is None
    assert (internals.last_raw_observations(on_envs) is not None) == (normalised or algorithm is DQN)
    assert internals.steps_of_last_run(on_envs) == 80


def test_loaded_statistics_can_be_saved_again():
    wrapper = VecNormalize(make_vec_env("RestlessGP-v0", 2))
    wrapper.reset()
    twice = pickle.loads(internals.pickled(pickle.loads(internals.pickled(wrapper))))
    assert twice.obs_rms.count == wrapper.obs_rms.count
