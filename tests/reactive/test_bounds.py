from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from restless_gym import theory
from restless_gym.processes.reactive import models
from restless_gym.theory.reactive.problem import checked_allocation
from restless_gym.theory.reactive.program import solve_program
from tests.reactive.slow_routes import FAMILIES, joint_lp, normalised, occupation_lp, random_arm

# scipy's tolerances are too coarse for it to referee arms that move once in a million steps.
REFEREED = [family for family in FAMILIES if family != "sticky"]


def stack(family, n_arms, n_states, seed):
    rng = np.random.default_rng(seed)
    weights, rewards = zip(*(random_arm(family, n_states, rng) for _ in range(n_arms)), strict=True)
    return normalised(np.array(weights)), np.array(rewards) / 7, rng.integers(n_states, size=n_arms)


@pytest.mark.parametrize("family", REFEREED)
@pytest.mark.parametrize(("budget", "at_most"), [(0, False), (1.5, False), (3, True), (4, False)])
def test_bounds_with_no_horizon_match_the_lp(family, budget, at_most):
    *arms, states = stack(family, 4, 5, seed=int(budget))
    for discount, start in [(None, None), (None, states), (0.9, states)]:
        expected = occupation_lp(
            *arms, budget, discount, None if start is None else np.eye(5)[start], at_most
        )
        assert theory.lp_bound(*arms, budget, discount, None, start, at_most) == pytest.approx(
            expected, abs=1e-6
        )


@pytest.mark.parametrize("family", REFEREED)
@pytest.mark.parametrize("discount", [None, 0.9])
def test_optimal_values_match_the_joint_lp(family, discount):
    *arms, states = stack(family, 3, 3, seed=1)
    expected = joint_lp(*arms, 1, discount, states)
    assert theory.optimal_value(*arms, 1, discount, start=states) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_values_over_a_horizon_are_in_order(family):
    *arms, states = stack(family, 4, 3, seed=2)
    functions = theory.uniform_value, theory.optimal_value, theory.lp_bound, theory.lagrangian_bound
    values = [function(*arms, 2, horizon=12, start=states) for function in functions]
    assert np.diff(values).min() > -1e-5
    alone = [function(*arms, 4, horizon=12, start=states) for function in functions]
    np.testing.assert_allclose(alone, alone[0], atol=1e-5)


def test_a_long_discounted_horizon_gives_the_endless_optimum():
    *arms, states = stack("sparse", 3, 3, seed=3)
    endless = theory.optimal_value(*arms, 1, 0.5, start=states)
    assert theory.optimal_value(*arms, 1, 0.5, 60, states) == pytest.approx(endless)
    assert (
        endless - 1e-6
        <= theory.lp_bound(*arms, 1, 0.5, 60, states)
        <= theory.lp_bound(*arms, 1, 0.5, None, states) + 1e-6
    )


def test_the_lp_over_a_long_horizon_is_solved():
    arms = models.adherence(np.random.default_rng(0).random((10, 8)))
    ratio = theory.lp_bound(*arms, 2, horizon=300) / theory.lagrangian_bound(*arms, 2, 300)
    assert 0.999 < ratio <= 1


@pytest.mark.parametrize("family", ["dense", "deterministic", "rested", "collapsing", "alike"])
def test_the_lagrangian_bound_matches_a_line_search(family):
    transitions, rewards, states = stack(family, 70, 4, seed=4)
    given = transitions, rewards
    if family == "collapsing":
        given = models.collapsing(stack("dense", 70, 2, seed=4)[0], cap=9)
        transitions, rewards, states = np.asarray(given[0]), given[1], np.arange(70) % 18
    elif family == "alike":
        given, transitions[:], rewards[:] = (transitions[0], rewards[0]), transitions[0], rewards[0]

    def bound(charge):
        values = np.zeros_like(rewards[:, 0])
        for _ in range(9):
            values = (rewards - [[0], [charge]] + np.einsum("iast,it->ias", transitions, values)).max(axis=1)
        return values[np.arange(70), states].sum() + charge * 20 * 9

    expected = minimize_scalar(bound, method="golden", options={"xtol": 1e-12}).fun
    assert theory.lagrangian_bound(*given, 20, 9, states, 70) == pytest.approx(expected, rel=1e-9)


def test_uniform_play_on_collapsing_arms_is_that_on_the_hidden_ones():
    hidden, pays = models.adherence(np.random.default_rng(0).random((5, 8)))
    found = theory.uniform_value(*models.collapsing(hidden), 2, 30, start=[0] * 5)
    # State 0 was seen in state 0, and played, a step ago.
    later = [theory.uniform_value(hidden[arm], pays[arm], 0.4, 30, hidden[arm, 1, 0]) for arm in range(5)]
    assert found == pytest.approx(sum(later))


def test_uniform_play_matches_the_joint_chain():
    transitions, rewards, states = stack("sparse", 3, 3, seed=5)
    chain, paid = np.zeros((27, 27)), np.zeros((3, 3, 3))
    for chosen in combinations(range(3), 2):
        own = np.arange(3), np.isin(range(3), chosen).astype(int)
        chain += np.einsum("ax,by,cz->abcxyz", *transitions[own]).reshape(27, 27) / 3
        paid += sum(np.meshgrid(*rewards[own], indexing="ij")) / 3
    totals = sum(np.linalg.matrix_power(chain, step) for step in range(7)) @ paid.ravel()
    expected = totals.reshape(3, 3, 3)[tuple(states)]
    assert theory.uniform_value(transitions, rewards, 2, 7, states) == pytest.approx(expected)


@pytest.mark.parametrize("function", [theory.lp_bound, theory.optimal_value, theory.lagrangian_bound])
@pytest.mark.parametrize(("scale", "shift"), [(1e-12, 0), (1e9, 0), (1, 1e4)])
def test_repeated_arms_in_other_units_give_the_same_total(function, scale, shift):
    transitions, rewards = models.cycling()
    expected = function([transitions] * 3, [rewards] * 3, 1, horizon=5, start=[0, 2, 2])
    found = function(transitions, scale * rewards + shift, 1, horizon=5, start=[0, 2, 2], n_arms=3)
    assert (found - 15 * shift) / scale == pytest.approx(expected)


@pytest.mark.parametrize("discount", [None, 0.9])
@pytest.mark.parametrize("arm", [models.cycling(), models.not_indexable(), models.restart()])
def test_lp_indices_are_the_advantages_at_the_bounds_slope(arm, discount):
    transitions, rewards = arm
    rise = theory.lp_bound(*arm, 0.4001, discount) - theory.lp_bound(*arm, 0.4, discount)
    charge, values = rise / 1e-4 * (1 - (discount or 0)), np.zeros(len(rewards[0]))
    for _ in range(1000):
        options = rewards - [[0], [charge]] + (discount or 1) * transitions @ values
        values = (values + options.max(axis=0)) / 2
    found = theory.lp_indices(*arm, 40, discount, n_arms=100)
    np.testing.assert_allclose(found, options[1] - options[0], atol=1e-7)


@pytest.mark.parametrize(
    ("arms", "n_arms", "budget"),
    [(models.cycling(), 1000, 400), (models.deadline(4, 3), 10, 3), (models.age([0.2, 0.6, 1], 9), 3, 1)]
    + [(stack(family, 12, 4, seed=6)[:2], 12, 5) for family in FAMILIES],
)
def test_the_first_step_loses_nothing_of_the_lps_value(arms, n_arms, budget):
    """Where the LP has ties its first step is not unique, so steps are judged by their value."""
    states = np.random.default_rng(7).integers(arms[1].shape[-1], size=n_arms)
    shares = theory.Lookahead(*arms, budget, n_arms).first_step(states, 8)
    assert shares.sum() == pytest.approx(budget, abs=1e-3 * n_arms)
    problem = checked_allocation(*arms, budget, None, states, False, n_arms)
    kinds, counts = problem.arms.kinds, np.zeros_like(problem.counts)
    actions = np.c_[1 - shares, shares]
    moves = np.asarray(problem.arms.transitions)[kinds, :, states]
    np.add.at(counts, kinds, np.einsum("ia,iat->it", actions, moves))
    value = (actions * problem.arms.rewards[kinds, :, states]).sum() + solve_program(problem, counts, 7)
    best = theory.lp_bound(*arms, budget, horizon=8, start=states, n_arms=n_arms)
    assert value == pytest.approx(best, abs=1e-4 * n_arms * np.ptp(arms[1]))


def test_like_arms_are_filled_one_after_another():
    planner = theory.Lookahead(*models.cycling(), 2.5, n_arms=5)
    np.testing.assert_allclose(planner.first_step([2, 0, 1, 1, 1], 1), [0, 1, 1, 0.5, 0], atol=1e-3)
    assert theory.Lookahead(*models.cycling(), 2, n_arms=2).first_step([0, 1]).tolist() == [1, 1]
