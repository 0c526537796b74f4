import numpy as np
import pytest

import restless_gym as rg
from restless_gym import theory
from restless_gym.processes.reactive import models
from restless_gym.processes.reactive.arms import checked_arms
from restless_gym.theory.reactive import whittle
from tests.reactive.slow_routes import FAMILIES, normalised, precise_indices, random_arm

UNITS = [(1, 0), (1e-9 / 3, 0), (1e7 / 3, 1e9), (0.1, 7.7)]


@pytest.mark.parametrize("discount", [None, 0.9, 0.9995])
@pytest.mark.parametrize("family", FAMILIES)
def test_awkward_arms_match_high_precision_in_any_unit(family, discount):
    rng = np.random.default_rng(0)
    for scale, shift in UNITS * 6:
        weights, rewards = random_arm(family, rng.integers(1, 8), rng)
        arm = normalised(weights), scale * rewards + shift
        expected = precise_indices(weights, rewards, discount)
        assert theory.is_indexable(*arm, discount) is (expected is not None)
        if expected is not None:
            found = theory.whittle_indices(*arm, discount) / scale
            np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("discount", [None, 1 - 1e-8])
def test_a_rested_arm_keeps_its_best_reward_as_an_index(discount):
    playing = [[0.2, 0.5, 0.3], [0.1, 0.6, 0.3], [0.5, 0.1, 0.4]]
    arm = np.array([np.eye(3), playing]), np.array([[0, 0, 0], [0.3, 0.1, 0.9]])
    found = theory.whittle_indices(*arm, discount)
    assert found[2] == pytest.approx(0.9, abs=1e-12)
    np.testing.assert_allclose(found, precise_indices(*arm, discount), atol=1e-12)


def test_a_lasting_gain_or_loss_has_an_infinite_index():
    fork = np.eye(3)[[[1, 1, 2], [2, 1, 2]]]
    assert theory.whittle_indices(fork, [[0, 0, 1]] * 2).tolist() == [np.inf, 0, 0]
    assert theory.whittle_indices(fork, [[0, 1, 0]] * 2).tolist() == [-np.inf, 0, 0]


@pytest.mark.parametrize(("family", "discount"), [("dense", None), ("rested", 0.9), ("sparse", 0.8)])
def test_the_three_routes_agree_on_a_large_arm(family, discount, monkeypatch):
    weights, rewards = random_arm(family, 140, np.random.default_rng(1))
    arm, panels, one_by_one = (normalised(weights), rewards / 1.0), np.empty(140), np.empty(140)
    assert whittle.large_arm_indices(*arm, discount or 1.0, panels) == 0
    room, verdict = np.zeros((283, 140)), np.ones(1, int)
    whittle.small_arm_indices(arm[0][None], arm[1][None], discount or 1.0, room, one_by_one[None], verdict)
    assert verdict == 0
    monkeypatch.setattr(whittle, "large_arm_indices", lambda *_: whittle.UNDECIDED)
    by_policy_iteration = theory.whittle_indices(*arm, discount)
    np.testing.assert_allclose(panels, by_policy_iteration, atol=1e-7)
    np.testing.assert_allclose(one_by_one, by_policy_iteration, atol=1e-7)


@pytest.mark.parametrize("discount", [None, 0.9])
@pytest.mark.parametrize("kind", ["adhering", "any", "tied"])
def test_the_route_along_chains_agrees_with_policy_iteration(kind, discount, monkeypatch):
    rng = np.random.default_rng(2)
    good = rng.integers(5, size=(150, 2, 2)) / 4 if kind == "tied" else rng.random((150, 2, 2))
    hidden = models.adherence(rng.random((6, 8)))[0] if kind == "adhering" else np.stack([1 - good, good], -1)
    arms = checked_arms(*models.collapsing(hidden, 100 if kind == "adhering" else 9))
    found, verdicts = np.empty(arms.rewards[:, 0].shape), np.empty(len(hidden), int)
    whittle.indices_on_chains(arms.transitions, arms.rewards, discount or 1.0, found, verdicts)
    monkeypatch.setattr(whittle, "has_chains", lambda _: False)
    expected, indexable = whittle._indices(arms, discount or 1.0)
    decided = verdicts == whittle.INDEXABLE
    assert decided.mean() > 0.8 and indexable[decided].all()
    np.testing.assert_allclose(found[decided], expected[decided], atol=1e-7)


def test_stacked_arms_are_answered_one_by_one():
    stacked = [np.stack(pair) for pair in zip(models.cycling(), models.not_indexable(), strict=True)]
    assert theory.is_indexable(*stacked).tolist() == [True, False]
    with pytest.raises(rg.NotApplicableError, match="arm 1 is not indexable for average reward"):
        theory.whittle_indices(*stacked)
    alone = theory.whittle_indices(*models.not_indexable(), 0.8)
    np.testing.assert_array_equal(theory.whittle_indices(*stacked, 0.8)[1], alone)


@pytest.mark.parametrize("discount", [1.0, 0.9])
@pytest.mark.parametrize("n", [1, 2, 3, 7])
def test_compiled_callers_get_the_indices_of_arms_side_by_side(n, discount):
    rng = np.random.default_rng(n)
    weights = rng.gamma(0.3, size=(theory.ARMS_AT_ONCE, 2, n, n)) + 1e-6
    arms = normalised(weights), rng.normal(size=weights.shape[:3])
    if n == 3:
        arms[0][0], arms[1][0] = models.not_indexable()
    abreast, indices = [np.moveaxis(part, 0, -1).copy() for part in arms], np.empty((n, len(weights)))
    theory.compiled_whittle_indices(*abreast, discount, theory.whittle_workspace(n), indices)
    fit = theory.is_indexable(*arms, discount)
    assert fit[0] == (n != 3) and not np.isnan(indices).any()
    np.testing.assert_allclose(
        indices.T[fit], theory.whittle_indices(arms[0][fit], arms[1][fit], discount), 1e-6
    )


def test_a_queue_whose_indices_crowd_within_rounding_is_solved():
    up, down = np.eye(30)[np.r_[1:30, 29]], np.eye(30)[np.r_[0, :29]]
    transitions = np.array([0.1 * up + served * down + (0.9 - served) * np.eye(30) for served in (0, 0.8)])
    rewards = -np.tile(np.arange(30.0) ** 2, (2, 1))
    expected = precise_indices(transitions, rewards, None)
    np.testing.assert_allclose(theory.whittle_indices(transitions, rewards), expected, rtol=1e-8)
