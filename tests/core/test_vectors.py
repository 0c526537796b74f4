"""Compiled code's short vectors, against NumPy and under the registers of other processors."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

import restless_gym as rg
from restless_gym.jit.lanes import lanes, multiply_add, same_lanes, set_lanes, sum_of
from restless_gym.jit.vectors import HALF, converted, peek, peek_where, poke, poke_where, ramp, where
from restless_gym.limits import MAX_HORIZON
from restless_gym.simulator.observations import blank_memory, remember, write_summary

PLAY = """
import hashlib, gymnasium as gym, numpy as np, restless_gym
env, digest = gym.make("RestlessGP-v0", n_arms=11, history=2, noise_share=0.2), hashlib.sha256()
env.reset(seed=0)
for step in range(50):
    digest.update(np.append(*env.step(step**2 % 11)[:2]))
print(digest.hexdigest())
"""


@rg.inlined
def mixed(integers, floats, out):
    whole, real = peek(integers, 0, HALF), peek(floats, 0, HALF)
    poke(out, 0, where(whole < 0, 1 / real, converted(whole >> 1, np.float64) - real))
    inside = ramp(HALF) < 3
    poke_where(out, 8, inside, peek_where(floats, 5, inside) * 2)


def test_operators_and_masks_agree_with_numpy():
    integers, floats, out = np.arange(-4, 4, dtype=np.int32), np.linspace(1, 2, 8), np.full(16, -1.0)
    mixed(integers, floats, out)
    expected = np.where(integers < 0, 1 / floats, (integers >> 1) - floats)
    assert out.tolist() == [*expected, *floats[5:] * 2, *[-1] * 5]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it names an x86 processor")
def test_the_narrowest_registers_give_the_same_bits():
    narrow = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}
    here, there = (
        subprocess.check_output([sys.executable, "-c", PLAY], env=os.environ | more) for more in ({}, narrow)
    )
    assert here == there


@pytest.mark.parametrize("history", [1, 2, 9])
def test_the_summary_is_right_at_the_end_of_the_longest_horizon(history):
    arms, width, time = 3, 2 * history + 2, MAX_HORIZON
    memory, seen = blank_memory(arms, history), np.empty(arms * width + 1, np.float32)
    remember(memory, history, time - 5, 1, 1e300)
    write_summary(memory, arms * width, width, time, seen)
    expected = np.tile([0.0, 1.0] * history + [0.0, 0.0], (arms, 1))
    expected[1, [0, 1, -2, -1]] = np.finfo(np.float32).max, 5 / 15, np.finfo(np.float32).max, 1 / time
    np.testing.assert_allclose(seen[:-1], expected.ravel(), rtol=1e-7)


@rg.inlined
def in_lanes(matrix, out):
    result = multiply_add(2.0, lanes(matrix, 3), same_lanes(0.5)) / lanes(matrix, 11)
    set_lanes(out, 1, result)
    return sum_of(result)


def test_lanes_read_an_array_as_flat_and_agree_with_numpy():
    matrix, out = np.arange(20.0).reshape(4, 5), np.zeros(10)
    expected = (2 * np.arange(3, 11) + 0.5) / np.arange(11, 19)
    assert in_lanes(matrix, out) == pytest.approx(expected.sum())
    assert out.tolist() == [0, *expected, 0]
