import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from restless_gym.errors import InputError
from restless_gym.jit.noise import episode_keys
from restless_gym.processes import Draws, GaussianArms
from restless_gym.processes.gaussian import KERNELS, circulant
from tests.gaussian.paths import assert_variogram, sample

SCALED = [
    "exponential",
    "matern32",
    "matern52",
    "powered-exponential",
    "squared-exponential",
    "rational-quadratic",
]
# Between them these use every method, alone and mixed.
VARIED = [
    ({"kernel": "exponential"}, 600),
    ({"kernel": "exponential", "length_scale": [1, 10, 100, 1000], "noise_share": 0.3}, 600),
    ({"kernel": "matern52", "length_scale": [1, 10, 100, 1000]}, 600),
    ({"kernel": "periodic", "noise_share": 0.1}, 600),
    ({"kernel": "powered-exponential"}, 600),
    ({"kernel": "powered-exponential", "length_scale": [1, 10, 100, 1000], "noise_share": 0.01}, 10**6),
    ({"kernel": "squared-exponential", "length_scale": [1, 100, 1, 1000]}, 600),
    ({"kernel": "powered-exponential", "alpha": 1.5, "length_scale": [10, 1e4, 1e4, 10]}, 600),
]


@pytest.mark.parametrize("scale", [1, 100, 1e4, 1e6])
@pytest.mark.parametrize("kernel", SCALED)
def test_variograms_match_at_short_and_long_lags(kernel, scale):
    arms = GaussianArms(np.zeros(5), kernel, scale)
    assert_variogram(sample(arms, range(300), 400), arms, [1, 2, 20, 399])


@pytest.mark.parametrize(
    "settings", [{"hurst": 0.1}, {"hurst": 0.5}, {"hurst": 0.99}, {"period": 33.3}], ids=str
)
def test_variograms_match_on_kernels_without_a_time_scale(settings):
    arms = GaussianArms(np.zeros(5), "fractional" if "hurst" in settings else "periodic", **settings)
    assert_variogram(sample(arms, range(300), 400), arms, [1, 2, 33, 399])


@pytest.mark.parametrize(("settings", "horizon"), VARIED, ids=str)
def test_arms_start_stationary_and_independent_and_follow_their_own_kernels(settings, horizon):
    arms = GaussianArms([0, 1, -2, 30], **settings)
    paths = sample(arms, range(1000), horizon, [100])
    for step in (0, 99):
        np.testing.assert_allclose(paths[:, step].mean(axis=0), arms.means, atol=0.14)
        np.testing.assert_allclose(np.cov(paths[:, step].T), np.eye(4), atol=0.18)
    for arm, kernel in enumerate(arms.kernels):
        assert_variogram(
            paths[:, :, [arm]], GaussianArms([0], kernel, noise_share=arms.noise_share), [1, 3, 90]
        )


@pytest.mark.parametrize(("settings", "horizon"), VARIED, ids=str)
def test_payoffs_ignore_block_size_and_lane_count_bit_for_bit(settings, horizon):
    arms = GaussianArms([0, 1, -2, 30], **settings)
    whole = sample(arms, range(5), horizon, [600])
    copy = pickle.loads(pickle.dumps(arms))
    assert np.array_equal(sample(copy, [3], horizon, [1, 2, 250, 7, 340])[0], whole[3])


@pytest.mark.parametrize("horizon", [1, 2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_the_shortest_episodes_have_unit_variance(kernel, horizon):
    assert sample(GaussianArms(np.zeros(2000), kernel), [0], horizon).var() == pytest.approx(1, abs=0.13)


def test_dealt_arms_take_their_kernels_with_them():
    arms = GaussianArms([0, 1, 2], length_scale=[1, 10, 100], noise_share=0.1)
    arms.prepare(50)
    dealt = arms.dealt(np.array([2, 0, 1]), np.array([5.0, 6.0, 7.0]))
    direct = GaussianArms([5, 6, 7], length_scale=[100, 1, 10], noise_share=0.1)
    assert np.array_equal(sample(dealt, [0], 50), sample(direct, [0], 50))


@pytest.mark.parametrize("kernel", ["exponential", "matern52", "powered-exponential", "periodic"])
def test_streaming_kernels_need_no_more_memory_for_ten_million_steps(kernel):
    arms = GaussianArms(np.zeros(5), kernel)
    sample(arms, [0], 10**5, [10])
    tracemalloc.start()
    sample(arms, [0], 10**7, [1000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_paths_too_large_to_store_are_refused_before_they_are_made():
    keys = episode_keys(0, 0, np.arange(10_000))
    with pytest.raises(InputError, match=r"10,000 episodes at once would take 11\.2 GiB"):
        GaussianArms(np.zeros(5), "fractional").start(Draws(keys, np.zeros((10_000, 5)), 30_000))


def test_default_kernels_load_no_slow_part_of_scipy():
    code = (
        "import sys; from restless_gym.processes import GaussianArms\n"
        "for kernel in 'exponential', 'matern52', 'powered-exponential':\n"
        "    arms = GaussianArms([0, 1], kernel); arms.prepare(2000); arms.holder()\n"
        "assert not {'scipy.special', 'scipy.optimize', 'scipy.fft'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


# Between them these circles take every radix, an odd half, and more than fits the first-level cache.
@pytest.mark.parametrize("horizon", [1, 3, 15, 24, 607, 2000])
def test_paths_transformed_side_by_side_agree_with_numpys_fft(horizon, monkeypatch):
    arms = GaussianArms(np.arange(3.0), "fractional")
    ours = sample(arms, range(7), horizon)
    monkeypatch.setattr(circulant, "_LONGEST_SIDE_BY_SIDE", 0)
    np.testing.assert_allclose(ours, sample(arms, range(7), horizon), rtol=0, atol=1e-13)
