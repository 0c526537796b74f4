import gymnasium as gym
import numpy as np
import pytest

import restless_gym as rg
from restless_gym.envs.making import make_scenario
from restless_gym.jit.noise import episode_keys
from restless_gym.processes import Draws, HiddenMarkovArms, MarkovArms
from tests.core.envs_under_test import IDS, THREE_STATES, keywords

LAGS = np.array([0, 1, 2, 4, 5, 30])


class Drift(rg.Process):
    """AR(1) arms, as a user would write them."""

    means = np.array([0.0, 0.5])

    def start(self, draws):
        return draws.normals(2)[:, 0].astype(float)

    def fill(self, state, draws, out):
        shocks = draws.normals(2)
        for step in range(draws.steps):
            state[:] = 0.8 * state + 0.6 * shocks[:, step]
            out[:, step] = draws.means + state


def assert_moments(env_id, means, covariances, **settings):
    """Means at the first step and over all steps, and autocovariances [lag, arm], within five errors."""
    centred = rg.sample_paths(env_id, 1500, seed=3, shuffle=False, horizon=300, **settings) - means
    products = [(centred[:, lag:] * centred[:, : 300 - lag]).mean(axis=1) for lag in LAGS]
    for samples, exact in [
        (centred[:, 0], 0),
        (centred.mean(axis=1), 0),
        *zip(products, covariances, strict=True),
    ]:
        assert np.all(np.abs(samples.mean(axis=0) - exact) <= 5 * samples.std(axis=0) / np.sqrt(1500) + 1e-12)


def chain_covariances(transition, values):
    law = np.linalg.matrix_power(transition, 4096)[0]
    centred = values - law @ values
    return law @ values, np.array(
        [law @ (centred * (np.linalg.matrix_power(transition, lag) @ centred)) for lag in LAGS]
    )


def test_exponential_arms_have_the_exact_moments():
    assert_moments("RestlessGP-v0", np.linspace(0, 0.2, 5), np.exp(-LAGS / 12), length_scale=12)


@pytest.mark.parametrize(
    ("env_id", "means", "memory", "settings"),
    [
        ("RestlessMixing-v0", [0.3, 0.5, 0.7], 0.2, {}),
        ("RestlessMixing-v0", [0.3, 0.5, 0.7], -0.4, {"autocorrelation": -0.4}),
        ("RestlessChannel-v0", np.linspace(0.3, 0.5, 5), 0.9, {}),
        ("RestlessSticky-v0", [0, 0.5], 0.8, {}),
    ],
)
def test_two_state_arms_have_the_exact_moments(env_id, means, memory, settings):
    means = np.array(means)
    assert_moments(env_id, means, np.outer(memory**LAGS, means * (1 - means)), **settings)


def test_any_chains_have_the_exact_moments():
    cyclic = [[0.5, 0.5, 0, 0, 0], [0, 0.5, 0.5, 0, 0], [0, 0, 0.1, 0.9, 0], [0, 0, 0, 0, 1], [1, 0, 0, 0, 0]]
    transitions, payoffs = [THREE_STATES, cyclic], [np.array([-1, 0, 4]), np.array([3, 1, 1, 0, 7])]
    means, covariances = zip(*map(chain_covariances, transitions, payoffs), strict=True)
    assert_moments(
        "RestlessMixing-v0", means, np.transpose(covariances), transitions=transitions, payoffs=payoffs
    )


def test_moving_averages_have_the_exact_moments():
    means = np.array([0.3, 0.5, 0.7])
    assert_moments(
        "RestlessMovingAverage-v0", means, np.outer(np.maximum(5 - LAGS, 0) / 25, means * (1 - means))
    )


def test_adverts_have_the_exact_moments_within_and_across_arms():
    rates = np.linspace(0.1, 0.2, 5) + 0.5 * np.eye(5)
    means, covariances = chain_covariances(0.99 * np.eye(5) + 0.002, rates)
    covariances[0] = means * (1 - means)
    assert_moments("RestlessAds-v0", means, covariances)
    clicks = rg.sample_paths("RestlessAds-v0", 500, shuffle=False).reshape(-1, 5)
    assert np.cov(clicks.T)[0, 1] == pytest.approx(-0.25 / 25, abs=0.001)


@pytest.mark.parametrize("env_id", IDS)
def test_every_ids_process_conforms_as_built_and_as_dealt(env_id):
    process = make_scenario(env_id, **keywords(env_id)).process
    assert rg.check_process(process, horizon=60, episodes=500) is None
    order = np.roll(np.arange(process.n_arms), 1)
    dealt = process.dealt(order, process.means[order])
    assert np.array_equal(dealt.means, process.means[order])
    rg.check_process(dealt, horizon=60, episodes=500)


def test_a_users_process_conforms_and_runs_under_an_id_of_its_own():
    rg.check_process(Drift())
    rg.check_process(Drift().dealt(np.array([1, 0]), np.array([0.5, 0])))
    assert_moments("Restless-v0", Drift.means, 0.8**LAGS, process=Drift())
    gym.register("Drift-v0", "restless_gym:RestlessEnv", kwargs={"process": Drift(), "horizon": 9})
    try:
        env = gym.make("Drift-v0")
        env.reset(seed=0, options={"eval_episode": 0})
        assert env.step(1)[1] == rg.sample_paths("Drift-v0")[0, 0, 1]
    finally:
        del gym.registry["Drift-v0"]


def broken(**methods):
    return type("Broken", (Drift,), methods)()


def adding(extra):
    def fill(self, state, draws, out):
        Drift.fill(self, state, draws, out)
        out += extra(draws)

    return broken(fill=fill)


@pytest.mark.parametrize(
    ("process", "message"),
    [
        (broken(start=lambda self, draws: np.zeros((len(draws.keys), 2))), "another spread"),
        (broken(start=lambda self, draws: 0.5 + Drift.start(self, draws)), "starts away"),
        (
            broken(fill=lambda self, state, draws, out: Drift.fill(self, state.copy(), draws, out)),
            "block size",
        ),
        (broken(fill=lambda self, state, draws, out: None), "every cell"),
        (broken(payoff_range=(0, 1)), "from 0 to 1"),
        (adding(lambda draws: np.random.random()), "two runs"),
        (adding(lambda draws: len(draws.keys) * 1e-6), "other episodes"),
        (adding(lambda draws: 0.1), "declared mean"),
    ],
)
def test_the_conformance_check_names_each_fault(process, message):
    with pytest.raises(rg.InputError, match=message):
        rg.check_process(process)


def test_a_process_that_yields_nan_is_refused_wherever_it_runs():
    env = gym.make("Restless-v0", process=adding(lambda draws: np.nan if draws.time else 0), horizon=10**6)
    env.reset(seed=0)
    with pytest.raises(rg.InputError, match=r"Broken\.fill gave nan"):
        [env.step(0) for _ in range(10**5)]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    with pytest.raises(rg.InputError, match="nan"):
        rg.sample_paths("Restless-v0", process=adding(lambda draws: np.nan))


def test_rounded_rows_pass_and_mismatched_shapes_do_not():
    assert MarkovArms([[[0.333] * 3] * 3] * 2).means == pytest.approx([0.5, 0.5])
    with pytest.raises(rg.InputError, match="one row for each state"):
        HiddenMarkovArms(THREE_STATES, [[0.1, 0.2]])


@pytest.mark.parametrize("env_id", IDS)
def test_a_users_law_may_hand_a_built_in_one_slices_of_its_arrays(env_id):
    law, keys = make_scenario(env_id, **keywords(env_id)).process, episode_keys(0, 0, np.arange(3))
    means = np.tile(law.means, (3, 1))
    state, whole = law.start(Draws(keys, means, 9)), np.empty((3, 9, law.n_arms))
    state_slice, means_slice, out_slice = (
        np.stack([part] * 2, axis=-1)[..., 0] for part in (state, means, whole)
    )
    law.fill(state, Draws(keys, means, 9, steps=9), whole)
    law.fill(state_slice, Draws(keys, means_slice, 9, steps=9), out_slice)
    assert np.array_equal(out_slice, whole)
    assert np.array_equal(state_slice, state)
