import math

import gymnasium as gym
import numba
import numpy as np
import pytest

from restless_gym import inlined
from restless_gym.jit import chores
from restless_gym.jit.chores import copy_over, for_items
from restless_gym.processes.gaussian.blocks import Block


def both_ways(monkeypatch, work):
    results = []
    for most in (math.inf, -1):
        monkeypatch.setattr(chores, "_MOST_ITEMS", most)
        results.append(work())
    return results


def test_a_chore_is_compiled_only_once_it_has_had_enough_items():
    large, small = inlined(lambda x: x + 1), inlined(lambda x: 2 * x)
    assert for_items(small, 1000)(1) == 2
    assert not small.signatures
    assert for_items(small, 1000) is for_items(small, 0) is small
    assert for_items(large, 10**6) is large


@pytest.mark.parametrize("settings", [{"horizon": 3}, {"horizon": 3, "n_arms": 7, "mean_range": (0, 1)}])
def test_episodes_start_alike_in_python_and_compiled(monkeypatch, settings):
    def play():
        env, seen = gym.make("RestlessGP-v0", **settings).unwrapped, []
        for episode in range(6):
            seen += [env.reset(seed=None if episode else 1)[0], env.means]
            for arm in range(2 + episode % 2):
                seen += [*env.step(arm)[:2], env.regrets]
        return np.concatenate([np.ravel(part) for part in seen])

    np.testing.assert_array_equal(*both_ways(monkeypatch, play))


def test_a_rough_block_is_alike_in_python_and_compiled(monkeypatch):
    def numbers():
        blocks = [Block(0, rate, 0.7) for rate in np.geomspace(1e-12, 1e3, 60)]
        lags = np.array([0, 1, 2, 17, 1000, 1e9])
        return [
            np.r_[b.transition()[0], b.stationary()[0], b.noise()[0], b.semivariance(lags)] for b in blocks
        ]

    np.testing.assert_array_equal(*both_ways(monkeypatch, numbers))


def test_compiled_copying_stops_at_its_count_and_refuses_other_layouts():
    copy, target = inlined(lambda target, source: copy_over(target, source, 3)), np.zeros((2, 2), np.int32)
    copy(target, np.arange(1, 9, dtype=np.int32))
    assert target.tolist() == [[1, 2], [3, 0]]
    for source in (np.arange(8, dtype=np.int32)[::2], np.arange(8.0)):
        with pytest.raises(numba.TypingError):
            copy(target, source)
