"""Laws whose keywords are drawn in each episode."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import restless_gym as rg
from restless_gym import Choice, LogUniform, Uniform
from restless_gym.envs.making import make_scenario
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.processes import GaussianArms, TwoStateArms
from restless_gym.processes.gaussian import Matern32, SquaredExponential
from restless_gym.processes.gaussian.method import method_for
from restless_gym.settings import parse_settings

GP = "RestlessGP-v0"
SCALES = LogUniform(3, 300)
CHAINS = [[[[0.9, 0.1], [0.2, 0.8]]] * 2, [[[0.5, 0.5], [0.1, 0.9]]] * 2]
FAMILIES = [
    ("GP", {"length_scale": SCALES, "mean_range": (-1, 1)}),
    ("GP", {"kernel": Choice(["exponential", "matern32", "matern52"]), "length_scale": SCALES}),
    ("GPSmooth", {"length_scale": [SCALES, 7, SCALES], "n_arms": 3, "noise_share": Uniform(0, 1)}),
    ("GP", {"kernel": Choice(["matern52", "squared-exponential"]), "length_scale": SCALES}),
    ("GPRough", {"alpha": Uniform(0.2, 1), "length_scale": SCALES, "noise_share": Choice([0, 0.3, 1])}),
    ("GP", {"kernel": "fractional", "hurst": Uniform(0.2, 0.9), "means": Uniform(-1, 1), "n_arms": 3}),
    ("GP", {"kernel": Choice([Matern32(5), SquaredExponential(9)]), "means": Choice([[0, 1], [3, 2]])}),
    ("Channel", {"autocorrelation": Uniform(-0.1, 1), "means": [0.5, LogUniform(0.1, 0.9)]}),
    ("Mixing", {"transitions": Choice(CHAINS), "payoffs": Choice([None, [[-1, 3], [0, 2]]])}),
    ("Ads", {"boost": Uniform(0, 0.8), "redraw": LogUniform(0.01, 1)}),
    ("Ads", {"means": Uniform(0.2, 0.5)}),
    ("MovingAverage", {"window": Uniform(1, 9), "means": Choice([0.2, 0.7])}),
    ("Sticky", {"epsilon": Uniform(0, 0.5)}),
    ("Jumps", {"redraw": LogUniform(0.01, 0.5), "noise": Uniform(0, 1)}),
    ("Jumps", {"redraw": Uniform(0.1, 0.5), "noise": Choice([None, 0.1])}),
    ("", {"process": Choice([GaussianArms([0, 1]), TwoStateArms([0.3, 0.6], 0.5)])}),
]
each_family = pytest.mark.parametrize(
    ("env_id", "settings"), [(f"Restless{name}-v0", s | {"horizon": 70}) for name, s in FAMILIES], ids=str
)


def drawn(env_id, episodes, **settings):
    keys = episode_keys(0, Stream.EVALUATION, np.arange(episodes))
    return make_scenario(env_id, **settings).process.drawn(keys)


@each_family
def test_an_episode_is_that_of_the_fixed_law_named_for_it(env_id, settings):
    env, paths = gym.make(env_id, **settings), rg.sample_paths(env_id, 7, **settings)
    for episode, path in enumerate(paths):
        env.reset(seed=0, options={"eval_episode": episode})
        fixed = settings | env.unwrapped.law
        np.testing.assert_allclose(path, rg.sample_paths(env_id, 7, **fixed)[episode], atol=1e-9)
        other = gym.make(env_id, **fixed)
        other.reset(seed=0, options={"eval_episode": episode})
        np.testing.assert_allclose(env.unwrapped.means, other.unwrapped.means)
        ours, theirs = env.unwrapped.problem, other.unwrapped.problem
        np.testing.assert_allclose(ours.means, theirs.means)
        assert ours.process.in_words() == theirs.process.in_words()
        assert (ours.c, ours.alpha, ours.delta) == (theirs.c, theirs.alpha, theirs.delta)


@each_family
def test_a_vector_env_plays_as_single_envs_do_also_when_copied(env_id, settings):
    native, single = (gym.make_vec(env_id, 4, mode, **settings) for mode in (None, "sync"))
    for envs in (native, single):
        envs.reset(seed=3)
    for step in range(150):
        if step == 30:
            native = pickle.loads(pickle.dumps(copy.deepcopy(native)))
            for envs in (native, single):
                envs.reset(options={"reset_mask": np.array([True, False, False, True])})
        actions = np.full(4, step % 2)
        np.testing.assert_array_equal(native.step(actions)[1], single.step(actions)[1])
    assert "process" in settings or native.unwrapped.law == single.get_attr("law")


@pytest.mark.filterwarnings("ignore:.*not using the unwrapped")
def test_gymnasiums_checker_passes_and_a_spec_survives_json():
    env = gym.make(GP, length_scale="loguniform(10,3000)", horizon=30)
    check_env(env.unwrapped, skip_render_check=True)
    again = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    for each in (env, again):
        each.reset(seed=1)
    assert again.unwrapped.law == env.unwrapped.law != {}


def test_an_sb3_vec_env_plays_the_laws_that_it_names():
    pytest.importorskip("stable_baselines3")
    from restless_gym.sb3 import make_vec_env

    envs = make_vec_env(GP, 3, 0, means=Uniform(0, 1000), shuffle=False)
    envs.reset()
    first_means = [law["means"][0] for law in envs.get_attr("law")]
    np.testing.assert_allclose(envs.step(np.zeros(3, int))[1], first_means, atol=5)


def test_a_fixed_law_draws_nothing():
    env = gym.make(GP)
    env.reset(seed=0)
    assert env.unwrapped.law == {}


def test_paths_move_as_fast_as_their_named_length_scale_and_noise_say():
    settings = {"length_scale": SCALES, "noise_share": Uniform(0, 0.1), "horizon": 4000}
    laws, paths = drawn(GP, 40, **settings), rg.sample_paths(GP, 40, **settings)
    wanted = 1 - (1 - laws["noise_share"]) * np.exp(-1 / laws["length_scale"])
    np.testing.assert_allclose((np.diff(paths, axis=1) ** 2).mean(axis=(1, 2)) / 2, wanted, rtol=0.06)


def test_draws_follow_their_distributions_independently():
    kernels = Choice(["exponential", "matern52", "matern52"])
    laws = drawn(GP, 6000, length_scale=SCALES, noise_share=Uniform(0.1, 0.5), kernel=kernels)
    assert stats.kstest(laws["length_scale"], stats.loguniform(3, 300).cdf).pvalue > 0.001
    assert stats.kstest(laws["noise_share"], stats.uniform(0.1, 0.4).cdf).pvalue > 0.001
    assert np.mean(laws["kernel"] == "matern52") == pytest.approx(2 / 3, abs=0.025)
    assert abs(stats.spearmanr(laws["length_scale"], laws["noise_share"]).statistic) < 0.05
    np.testing.assert_array_equal(laws["length_scale"], drawn(GP, 6000, length_scale=SCALES)["length_scale"])


def test_a_whole_keyword_draws_both_ends_as_often_as_the_rest():
    windows = drawn("RestlessMovingAverage-v0", 4000, window=Uniform(2, 5))["window"]
    np.testing.assert_allclose(np.bincount(windows) / 4000, [0, 0, 0.25, 0.25, 0.25, 0.25], atol=0.03)


def test_kernels_are_fitted_when_the_env_is_made_and_never_again():
    settings = {"kernel": "squared-exponential", "length_scale": SCALES, "horizon": 20}
    envs = gym.make_vec(GP, 200, noise_share=Uniform(0, 0.5), **settings)
    method_for.cache_clear()
    envs.reset(seed=0)
    assert method_for.cache_info().misses == 0
    assert len({law["length_scale"] for law in envs.unwrapped.law}) == 32
    assert len({law["noise_share"] for law in envs.unwrapped.law}) == 200
    assert "32 evenly spaced quantiles" in rg.describe(GP, **settings)["Notes"]


def test_results_name_each_episodes_law_and_agents_know_it():
    class Reader(rg.Agent):
        """Plays arm 1 where c is large, which shows in its pay-off."""

        knows = "bounds"

        def reset(self, problem, rng):
            self.arm = int(problem.c > -np.expm1(-1 / 30))

        def act(self, obs):
            return self.arm

    settings = {"length_scale": SCALES, "means": [0, 100], "shuffle": False, "horizon": 10}
    results = rg.compare(GP, [Reader()], episodes=12, env_kwargs=settings)
    rows = results.episodes
    np.testing.assert_array_equal(rows["length_scale"], drawn(GP, 12, **settings)["length_scale"])
    assert list(rows["payoff"] > 500) == list(rows["length_scale"] < 30)
    assert results.info.envs[0].settings["length_scale"] == "loguniform(3,300)"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("loguniform(3,300)", SCALES),
        ("rg.LogUniform( 3.0, 3e2 )", SCALES),
        ("uniform(1,2.5)", Uniform(1, 2.5)),
        ("choice(10,100)", Choice(np.array([10, 100]))),
        ("Choice([10, 100])", Choice((10, 100))),
        ("choice([1,2],[3,4])", Choice([[1, 2], [3, 4]])),
        ("[uniform(1,2), 5]", [Uniform(1, 2), 5]),
    ],
)
def test_text_is_the_distribution(text, value):
    typed = parse_settings([f"length_scale={text}", "n_arms=2", "kernel=choice(exponential, 'matern52')"])
    built = {"length_scale": value, "n_arms": 2, "kernel": Choice(["exponential", "matern52"])}
    assert make_scenario(GP, **typed).settings == make_scenario(GP, **built).settings
    np.testing.assert_equal(drawn(GP, 9, **typed), drawn(GP, 9, **built))


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("GP", {"noise_share": Uniform(0, 1.001)}, r"can draw noise_share=1.001, .* is 1.001;"),
        ("GP", {"noise_share": LogUniform(0.07, 1.2)}, r"can draw noise_share=1.2, .* is 1.2;"),
        ("GP", {"length_scale": Uniform(0, 9)}, "can draw length_scale=0, .*at least 1e-06"),
        ("GPRough", {"alpha": Uniform(1, 2.001)}, "can draw alpha=2.001"),
        ("GP", {"kernel": Choice(["exponential", "matern25"])}, "did you mean 'matern52'"),
        ("GP", {"kernel": Choice(["matern52", "fractional"]), "length_scale": 9}, "has no length_scale"),
        ("GP", {"kernel": Uniform(0, 1)}, "kernel is 0.5"),
        ("Channel", {"autocorrelation": Uniform(-0.3, 0), "means": Uniform(0.2, 0.5)}, "no 0/1 chain"),
        ("Channel", {"autocorrelation": Uniform(-0.3, 0), "mean_range": (0.2, 0.5)}, "no 0/1 chain"),
        ("Ads", {"boost": Uniform(0, 0.81)}, "click rate outside"),
        ("MovingAverage", {"window": Choice([2, 2.5, 3, 4])}, "window is 2.5"),
        ("MovingAverage", {"window": Uniform(1.5, 3)}, "whole numbers"),
        ("GP", {"means": Choice([[0, 1], [0, 1, 2]])}, "as many arms"),
        ("GPRough", {"length_scale": [SCALES] * 5}, "arm by arm"),
        ("GP", {"horizon": Choice([10, 20])}, "horizon is the same in every episode"),
        ("Jumps", {"n_arms": "choice(2,3)"}, "n_arms is the same"),
        ("Trace", {"data": Choice([np.eye(40)[:, :2] + np.arange(2)] * 2)}, "recorded episodes"),
        ("GP", {"length_scale": "logunifrom(1,2)"}, "did you mean 'loguniform'"),
        ("GP", {"length_scale": "loguniform(0,2)"}, "above 0"),
        ("GP", {"length_scale": "uniform(5,2)"}, "at least 5"),
        ("GP", {"length_scale": "uniform(5)"}, "two ends"),
        ("GP", {"length_scale": "choice(1,000,2,000)"}, "thousands"),
        ("GP", {"length_scale": "choice()"}, "from 1 to"),
        ("GP", {"length_scale": "choice(1,uniform(1,2))"}, "itself a distribution"),
        ("GPRough", {"alpha": Choice(np.linspace(0.1, 1, 40)), "length_scale": SCALES}, "past the limit"),
        (
            "GP",
            {"kernel": "periodic", "period": 500.5, "length_scale": Choice([1, 0.01]), "horizon": 10**5},
            "cannot be sampled",
        ),
    ],
)
def test_what_can_draw_an_invalid_law_is_refused_at_once(name, settings, message):
    with pytest.raises(rg.InputError, match=message) as caught:
        gym.make(f"Restless{name}-v0", **settings)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("options", ["exponential", {"a", "b"}, 3])
def test_options_come_in_a_list(options):
    with pytest.raises(rg.InputError, match="as a list"):
        Choice(options)


def test_an_agent_that_knows_nothing_cannot_tell_the_draw_from_the_range():
    env, ranges = gym.make("RestlessJumps-v0", noise=Choice([None, 0.4])), set()
    for seed in range(8):
        env.reset(seed=seed)
        ranges.add(env.unwrapped.problem.payoff_range)
        bare = env.unwrapped.problem.known_to("nothing")
        assert (bare.payoff_range, bare.calibrated, bare.process) == (None, False, None)
    assert ranges == {None, (0, 1)}


def test_a_column_that_is_named_like_a_distribution_is_a_column():
    table = pd.DataFrame({"t(0,1)": range(40), "link(1,2)": [1, 0] * 20, "uniform(0,1)": [0, 2] * 20})
    scenario = make_scenario("RestlessTrace-v0", data=table, time="t(0,1)", columns=list(table)[1:])
    assert scenario.process.arm_names == ("link(1,2)", "uniform(0,1)")
