import os
import re
import signal
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.vec_env import VecNormalize
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import restless_gym as rg
from restless_gym import sb3
from restless_gym.cli import learning_curve, main
from restless_gym.envs.making import make_scenario
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.sb3 import ModelPlayer, load_model, make_vec_env, save_model
from restless_gym.sb3.curve import curve_marks
from restless_gym.sb3.normalising import normaliser_of
from restless_gym.sb3.recipes import ALGORITHMS
from restless_gym.sb3.vec_env import RestlessVecEnv

GP = "RestlessGP-v0"
FEW = ["--hp", "n_envs=4"]
BRIEF = ["--steps", "256", "--set", "horizon=20", *FEW, "--hp", "batch_size=64"]
SMALL = {"n_envs": 4, "batch_size": 64}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small(monkeypatch):
    """No baselines and no picture, for tests of everything else."""
    monkeypatch.setattr(learning_curve, "show_learning_curve", lambda *arguments: None)


def at_tick(monkeypatch, tick, happening):
    step = RestlessVecEnv.step_wait
    monkeypatch.setattr(
        RestlessVecEnv, "step_wait", lambda env: (env.simulator.tick == tick and happening(), step(env))[1]
    )


def train(*arguments):
    with pytest.raises(SystemExit) as ending:
        main(["train", *arguments])
    return ending.value.code


def test_a_short_run_learns_and_shows_figures_that_compare_confirms(tmp_path, capsys):
    """Each sub-environment trains for less than an episode, in whose first steps regret is unusual."""
    assert train(GP, "--steps", "8e4", "--set", "horizon=400", "--out", "models/first") == 0
    printed = capsys.readouterr()
    assert (tmp_path / "models/first.curve.png").read_bytes().startswith(b"\x89PNG")
    shown, margin = map(float, re.search(r"ppo at step [\d,]+ +(\S+) ± (\S+)", printed.out).groups())
    assert float(re.search(r"100% +regret_hindsight (\S+)", printed.err)[1]) == pytest.approx(shown, rel=0.01)
    agents = {"ppo": "models/first.zip", "random": "random"}
    results = rg.compare(GP, agents, episodes=256, env_kwargs={"horizon": 400})
    regret = results.episodes.groupby("agent")["regret_hindsight"].mean() / 400
    assert regret["ppo"] == pytest.approx(shown, abs=1.5 * margin)
    assert regret["ppo"] < 0.6 * regret["random"]
    assert regret["random"] == pytest.approx(float(re.search(r"random +(\S+)", printed.out)[1]), rel=0.1)
    assert "d-ucb,tuned" in printed.out


def test_the_curve_plays_the_real_horizon_where_training_plays_a_shorter_one(monkeypatch):
    monkeypatch.setattr("restless_gym.sb3.training.LONGEST_EPISODE", 5)
    table = np.tile(np.eye(2)[[0] * 9 + [1]], (100, 1))
    played, roll_out = [], sb3.curve.roll_out
    monkeypatch.setattr(sb3.curve, "roll_out", lambda *given: played.append(given) or roll_out(*given))
    model = sb3.train("RestlessTrace-v0", steps=1, env_kwargs={"data": table}, hyperparameters=SMALL)
    ((scenario, _, _, _, stream),) = played
    assert scenario.horizon == make_scenario("RestlessTrace-v0", data=table).horizon > 5
    assert (model.env.scenario.horizon, stream.name) == (5, "TUNING")


def test_the_curve_has_as_many_points_as_are_cheap():
    counts = [len(curve_marks(make_scenario(GP), steps)) for steps in (10**4, 10**6, 4 * 10**6, 10**9)]
    assert counts == [1, 4, 8, 20]
    assert curve_marks(make_scenario(GP), 4 * 10**6)[-1] == 4 * 10**6
    assert curve_marks(make_scenario(GP, horizon=10**7), 4 * 10**6) == []


@pytest.mark.parametrize("observation", ["summary", "last"])
@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if not ALGORITHMS[name].observation])
def test_every_algorithm_trains_resumes_and_plays(small, algorithm, observation):
    sizes = {"a2c": [], "dqn": ["--hp", "learning_starts=64"]}.get(algorithm, ["--hp", "batch_size=64"])
    settings = ["--set", "horizon=20", "--set", f"observation={observation}"]
    assert train(GP, "--algo", algorithm, "--steps", "256", *FEW, *sizes, *settings) == 0
    path = f"{GP}-{algorithm}.zip"
    before = ModelPlayer(path).fingerprint
    assert train(GP, "--out", path, "--resume", "--steps", "256") == 0
    player = ModelPlayer(path)
    assert player.fingerprint != before
    assert [point.steps for point in sb3.learning_curve(player.model)] == [256, 512]
    assert player.scenario_for(make_scenario(GP)).observation == observation


def test_hyperparameters_reach_the_model_and_last_through_resuming(small):
    chosen = ["gamma=0.5", "learning_rate=1e-3", "net_arch=[7,5]", "n_steps=32"]
    assert train(GP, "--out", "m", "--seed", "3", *BRIEF, *(w for hp in chosen for w in ("--hp", hp))) == 0
    assert (
        train(GP, "--out", "m", "--resume", "--steps", "1", "--hp", "guide_coef=0.25", "--hp", "n_envs=2")
        == 0
    )
    model = load_model("m")
    assert (model.gamma, model.lr_schedule(1), model.guide_coef, model.seed) == (0.5, 1e-3, 0.25, 3)
    assert (model.policy.mlp_extractor.score.in_features, model.num_timesteps) == (5, 256 + 2 * 32)
    assert train(GP, "--out", "m", "--resume", "--hp", "net_arch=[8]") == 2


@pytest.mark.parametrize("law", ["loguniform(100,3000)", rg.LogUniform(100, 3000)])
def test_training_on_drawn_laws_resumes_on_them(law):
    sb3.train(GP, "m", steps=256, env_kwargs={"horizon": 20, "length_scale": law}, hyperparameters=SMALL)
    model = sb3.train(GP, "m", steps=256, resume=True)
    assert [point.steps for point in sb3.learning_curve(model)] == [256, 512]
    scales = model.env.scenario.process.drawn(episode_keys(0, Stream.TRAINING, range(50)))["length_scale"]
    assert 100 <= scales.min() < 200 and 1500 < scales.max() <= 3000


def test_resuming_with_one_keyword_keeps_the_others(small):
    sb3.train(GP, "m", steps=256, env_kwargs={"horizon": 20, "length_scale": 7}, hyperparameters=SMALL)
    model = sb3.train(GP, "m", steps=256, resume=True, env_kwargs={"n_arms": 3})
    assert model.restless_run["settings"] == {
        "reward": "regret",
        "horizon": 20,
        "length_scale": 7,
        "n_arms": 3,
    }


def test_tensorboard_gets_the_curve_and_the_regrets_in_training(small):
    assert train(GP, "--out", "m", *BRIEF, "--tensorboard", "logs") == 0
    logs, (point,) = EventAccumulator("logs/m").Reload(), sb3.learning_curve(load_model("m"))
    (logged,) = logs.Scalars("tuning/regret_hindsight")
    assert (logged.step, logged.value) == (256, pytest.approx(point.regret))
    assert {"rollout/regret_best_mean", "train/value_loss"} <= set(logs.Tags()["scalars"])


def test_checkpoints_survive_a_crash_and_lead_on_to_the_planned_end(small, monkeypatch):
    options = [GP, "--out", "m", *BRIEF, "--steps", "1024", "--checkpoint-every", "256"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        at_tick(patch, 150, lambda: 1 / 0)
        train(*options)
    assert [load_model(path).num_timesteps for path in sorted(Path("m.checkpoints").iterdir())] == [256, 512]
    assert train(GP, "--out", "m", "--resume") == 0
    assert load_model("m").num_timesteps == 1024
    Path("m.zip").unlink()
    assert train(*options) == 2
    assert train(GP, "--out", "m", *BRIEF, "--overwrite") == 0
    assert not list(Path("m.checkpoints").iterdir())


def test_a_run_with_no_checkpoints_saves_as_it_goes(small, monkeypatch):
    monkeypatch.setattr("restless_gym.sb3.run._SECONDS_UNSAVED", -1)
    at_tick(monkeypatch, 150, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(GP, "--out", "m", *BRIEF, "--steps", "1024")
    assert load_model("m").num_timesteps == 512
    assert [path.name for path in Path().iterdir()] == ["m.zip"]


def test_seeds_are_one_methods_runs_and_a_signal_saves_them_all(small):
    def stop_once_both_train():
        while len(list(Path().glob("m-seed*.zip"))) < 2 and not over.wait(0.05):
            pass
        over.is_set() or os.kill(os.getpid(), signal.SIGTERM)

    over = threading.Event()
    threading.Thread(target=stop_once_both_train).start()
    try:
        status = train(
            GP, "--out", "m", *BRIEF, "--steps", "1e7", "--seeds", "4,7", "--checkpoint-every", "512"
        )
    finally:
        over.set()
    assert status == 128 + signal.SIGTERM
    results = rg.compare(GP, {"m": "m-seed*.zip"}, episodes=2, env_kwargs={"horizon": 5})
    assert len(results.episodes) == 4
    for seed in (4, 7):
        assert 512 <= load_model(f"m-seed{seed}").num_timesteps < 1e7


def test_resuming_and_loading_onto_other_envs_play_only_new_episodes(small, monkeypatch):
    keys, start = [], RestlessVecEnv._start
    monkeypatch.setattr(
        RestlessVecEnv, "_start", lambda env, new, lanes: (keys.extend(new), start(env, new, lanes))
    )
    for flags in ([], ["--resume"], ["--resume"]):
        assert train(GP, *BRIEF, *flags) == 0
    for seed in (None, 0):
        keys_before = len(keys)
        PPO.load(f"{GP}-ppo", make_vec_env(GP, 4, seed, horizon=20)).learn(1)
        assert len(np.unique(keys, axis=0)) == len(keys) > keys_before
        del keys[keys_before:]
    assert len(np.unique(keys, axis=0)) == len(keys) > 40


def test_a_seed_repeats_and_plain_sb3_loads_the_model(small):
    for out, seed in (("a", "1"), ("b", "1"), ("c", "2")):
        train(GP, *BRIEF, "--out", out, "--seed", seed)
    a, b, c = (ModelPlayer(PPO.load(name)).fingerprint for name in "abc")
    assert a == b != c


def test_a_users_normalised_model_resumes_with_its_statistics(small, tmp_path):
    model = A2C("MlpPolicy", VecNormalize(make_vec_env(GP, 2, history=2))).learn(10)
    save_model(model, tmp_path / "own.zip")
    assert train(GP, "--out", "own.zip", "--resume", "--steps", "20", "--set", "horizon=20") == 0
    assert normaliser_of(load_model("own.zip")).obs_rms.count >= model.env.obs_rms.count + 20


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_keeps_the_model(name, small, monkeypatch, capsys, request):
    number = signal.Signals[name]
    previous = signal.signal(number, handler := lambda *_: None)
    request.addfinalizer(lambda: signal.signal(number, previous))
    at_tick(monkeypatch, 40, lambda: os.kill(os.getpid(), number))
    assert train(GP, "--out", "m.zip", *BRIEF, "--steps", "1e6") == 128 + number
    assert load_model("m.zip").num_timesteps == 4 * 41
    assert "--resume" in capsys.readouterr().err
    assert signal.getsignal(number) is handler


def test_a_file_that_appears_during_training_is_kept(small, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        at_tick(patch, 3, lambda: (tmp_path / "m.zip").write_text("another run"))
        assert train(GP, "--out", "m.zip", *BRIEF) == 0
    assert (tmp_path / "m.zip").read_text() == "another run"
    assert load_model("m-2.zip").num_timesteps == 256
    assert train(GP, "--out", "m-2.zip", "--overwrite", "--algo", "a2c", *BRIEF[:6]) == 0
    assert type(load_model("m-2.zip")) is A2C


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--out", "taken"], "taken.zip exists"),
        (["--out", "taken.zip", "--resume"], "damaged"),
        (["--out", "taken.zip/m.zip"], "no folder"),
        (["--out", "."], "is a folder"),
        (["--resume"], "no model"),
        (["--algo", "pop"], "'ppo'"),
        (["--steps", "0"], "steps is 0"),
        (["--seed", "-1"], "seed is -1"),
        (["--hp", "gama=0.9"], "'gamma'"),
        (["--hp", "gamma=2"], "at most 1"),
        (["--hp", "net_arch=64"], "[64,64]"),
        (["--hp", "n_steps=1e9"], "GiB"),
        (["--algo", "a2c", "--hp", "clip_range=0.1"], "unknown A2C"),
        (["--seeds", "two"], "0,3,7"),
        (["--seeds", "1,1"], "twice"),
        (["--seeds", "1000000000"], "1 to 32"),
        (["--seeds", "2", "--hp", "gamma=2"], "at most 1"),
        (["--checkpoint-every", "0"], "checkpoint_every is 0"),
        (["--tensorboard", "taken.zip"], "no folder"),
        (["--set", "n_arm=3"], "'n_arms'"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(arguments, words, tmp_path, capsys):
    (tmp_path / "taken.zip").write_text("mine")
    assert train(GP, *arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_training_on_a_trace_ignores_its_units_and_its_held_out_part(small):
    table = np.random.default_rng(0).integers(64, size=(1000, 3)).astype(float)
    other = 1024 * table
    other[700:] = 0
    models = [
        sb3.train(
            "RestlessTrace-v0", steps=256, env_kwargs={"data": data, "horizon": 20}, hyperparameters=SMALL
        )
        for data in (table, other)
    ]
    assert_array_equal(*(model.policy.parameters_to_vector() for model in models))
