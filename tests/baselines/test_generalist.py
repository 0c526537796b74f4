import subprocess
import sys

import numpy as np
import pytest

import restless_gym as rg
from restless_baselines.generalist import agent
from restless_baselines.generalist.agent import WEIGHTS, shipped_weights
from tests.baselines.driving import block_choices, started

RNG = np.random.default_rng(0)


def played_on(table, horizon=None):
    return block_choices(started("generalist", rg.Problem(table.shape[1], horizon or len(table))), table)


def test_its_weights_are_small_and_playing_loads_no_torch():
    assert WEIGHTS.stat().st_size < 200_000
    play = "a = rg.make_agent('generalist'); a.reset(rg.Problem(3, 5)); a.observe(a.act(None), 1.0)"
    code = f"import sys, restless_gym as rg; {play}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_compiled_network_is_the_plain_one():
    *hidden, last = shipped_weights()
    seen, scores = RNG.normal(size=rg.feature_count(9)).astype(np.float32), np.empty(9)
    rg.score_arms(rg.arm_network(shipped_weights()), seen, scores)
    values = np.hstack([seen[:-18].reshape(9, 22), np.tile(seen[-18:], (9, 1))])
    for weights, biases in zip(hidden[::2], hidden[1::2], strict=True):
        values = np.maximum(values @ weights.T + biases, 0)
    assert scores == pytest.approx(values @ last[0], abs=1e-3)
    with pytest.raises(rg.InputError, match="ArmPolicy"):
        rg.arm_network(hidden)


def test_among_many_arms_keeping_logits_changes_little(monkeypatch):
    table = np.linspace(0, 2, 40) + 0.3 * np.random.default_rng(1).normal(size=(3000, 40))
    table[1500:, 39] -= 2
    keeping = played_on(table)
    monkeypatch.setattr(agent, "_MANY_ARMS", 40)
    fresh = played_on(table)
    # No logit is kept until an arm has rested for 32 steps.
    assert np.array_equal(keeping[:33], fresh[:33])
    steps = np.arange(len(table))
    assert table[steps, keeping].mean() == pytest.approx(table[steps, fresh].mean(), abs=0.03)


def test_it_plays_alike_in_any_unit():
    table = rg.sample_paths("RestlessMeta-v0", n_arms=8, horizon=500)[0]
    assert np.array_equal(played_on(3e-7 * table + 1e-4), played_on(table))


@pytest.mark.parametrize("horizon", [12_000, 100])
def test_it_finds_a_long_neglected_arm_that_becomes_best_even_past_its_horizon(horizon):
    table = np.arange(4.0) + 0.3 * RNG.normal(size=(12_000, 4))
    table[8000:, 0] += 5
    played = played_on(table, horizon)
    assert (played[500:8000] == 3).mean() > 0.9
    assert (played[10_000:] == 0).mean() > 0.9


def test_it_follows_a_cycle_in_which_each_arm_has_its_own_phase():
    means = np.sin(2 * np.pi * (np.arange(2000)[:, None] / 24 + np.arange(3) / 3))
    played = played_on(means + 0.3 * RNG.normal(size=means.shape))
    assert (played == means.argmax(axis=1))[500:].mean() > 0.8


def test_scores_for_another_number_of_arms_are_refused():
    seen = np.zeros(rg.feature_count(5), np.float32)
    with pytest.raises(ValueError, match="another number of arms"):
        rg.score_arms(rg.arm_network(shipped_weights()), seen, np.empty(4))
