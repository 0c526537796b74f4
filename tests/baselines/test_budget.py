"""Several arms a step: the pick, and the agents that score arms."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import restless_gym as rg
from restless_gym.processes import GaussianArms, HiddenMarkovArms, TwoStateArms
from tests.baselines.driving import UNIT, started
from tests.baselines.test_classics import ARMS, kl_bound, table_of
from tests.baselines.test_every_agent import episodes_for
from tests.baselines.test_kalman import regression

KEY = np.array([3, 0, 7, 1], np.uint32)
SCORERS = [
    *("ucb1", "kl-ucb", "glr-ucb", "d-ucb", "sw-ucb", "d-thompson", "recency", "epsilon-greedy"),
    *("random", "best-mean", "myopic", "whittle", "kalman-ucb"),
]


def pick(priorities, budget, step=0, key=KEY):
    arms = np.empty(budget, np.int64)
    assert rg.pick_highest(priorities, key, step, np.empty(len(priorities)), arms)
    return arms


def begun(name, problem, **settings):
    agent = rg.make_agent(name, **settings)
    agent.begin(problem.known_to(agent.knows), KEY)
    return agent


def in_blocks(agent, table, budget, order=None):
    played = np.empty((len(table), budget), np.int64)
    agent.play(np.ascontiguousarray(table), np.arange(table.shape[1]) if order is None else order, played)
    return played


@pytest.mark.parametrize("count", [1, 2, 5, 64, 3000])
def test_the_pick_agrees_with_sorting_in_either_precision(count):
    rng = np.random.default_rng(count)
    tied = rng.choice([-np.inf, -0.0, 0.0, 1.0, np.inf], count)
    for values in (rng.normal(size=count), tied, np.arange(count), -np.arange(count)):
        values = values.astype(np.float32)
        for budget in {1, count, *rng.integers(1, count + 1, 5)}:
            arms = pick(values, budget)
            assert (np.diff(arms) > 0).all()
            np.testing.assert_array_equal(np.sort(values[arms]), np.sort(values)[-budget:])
            np.testing.assert_array_equal(pick(values.astype(float), budget), arms)


@pytest.mark.parametrize("tie", [0.0, np.inf, -np.inf])
@pytest.mark.parametrize("varying", ["step", "episode"])
def test_every_set_of_tied_arms_is_equally_likely(tie, varying):
    keys = np.array([[3, 0, episode, 1] for episode in range(3000)], np.uint32)
    places = [(n, KEY) if varying == "step" else (0, keys[n]) for n in range(3000)]
    counts = Counter(tuple(pick(np.full(5, tie), 2, *place)) for place in places)
    assert set(counts) == set(itertools.combinations(range(5), 2))
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("guess", [np.nan, np.inf, -np.inf, 0.0, 1e300, 1e-320])
def test_the_pick_needs_nothing_of_its_room_and_takes_values_of_any_size(guess):
    rng = np.random.default_rng(0)
    for count, kind in itertools.product([17, 65, 700], [np.float32, np.float64]):
        wild = rng.choice([-1, 1], count) * 10.0 ** rng.uniform(-45, 38, count)
        for values, budget in itertools.product([wild, np.where(wild > 0, wild, -np.inf)], [1, 9, count]):
            arms, values = np.full(budget + 16, -1), values.astype(kind)
            assert rg.pick_highest(values, KEY, 0, np.full(count, guess), arms[:budget])
            np.testing.assert_array_equal(np.sort(values[arms[:budget]]), np.sort(values)[-budget:])
            assert (np.diff(arms[:budget]) > 0).all() and (arms[budget:] == -1).all()


@pytest.mark.parametrize("budget", [40, 190])
def test_many_tied_arms_are_equally_likely(budget):
    values = np.tile([1.0, 1.0, 0.0], 100)
    counts = np.bincount(np.ravel([pick(values, budget, step) for step in range(3000)]), minlength=300)
    share = budget / 200
    errors = (counts[values > 0] - 3000 * share) / np.sqrt(3000 * share * (1 - share))
    assert not counts[values == 0].any() and np.abs(errors).max() < 4.5 and 0.8 < errors.std() < 1.2


def test_a_nan_is_not_picked_from():
    assert not rg.pick_highest(np.r_[np.ones(99), np.nan], KEY, 0, np.empty(100), np.empty(1, np.int64))
    assert not rg.pick_highest(np.array([1, np.nan, 0]), KEY, 0, np.empty(3), np.empty(1, np.int64))


@pytest.mark.parametrize("name", SCORERS)
def test_priorities_play_the_arms_that_block_play_does(name):
    for (problem, table), budget in itertools.product(episodes_for(name, ["GP", "Channel"]), [1, 2, 5]):
        stepping, whole = (begun(name, replace(problem, budget=budget)) for _ in range(2))
        order = np.array([2, 0, 4, 1, 3])
        played = np.vstack([in_blocks(whole, part, budget, order) for part in np.split(table, [1, 64])])
        for step, row in enumerate(table):
            priorities = stepping.act(None)
            assert priorities.dtype == np.float32 and np.abs(priorities).max() <= 1
            arms = pick(priorities, budget, step)
            np.testing.assert_array_equal(order[arms], played[step])
            stepping.observe(arms, row[order[arms]])


def bound(paid, discount, bonus):
    """`paid[step, arm]` is NaN where the arm rested."""
    weights = np.isfinite(paid) * discount ** np.arange(len(paid))[::-1, None]
    with np.errstate(all="ignore"):
        counts = weights.sum(axis=0)
        index = np.nansum(weights * paid, axis=0) / counts + bonus(counts.sum()) / np.sqrt(counts)
    return np.where(counts > 0, index, np.inf)


def kl_bounds(paid):
    return [kl_bound(list(arm[np.isfinite(arm)]), math.log(len(paid)), "fractions") for arm in paid.T]


@pytest.mark.parametrize(
    ("name", "settings", "slow"),
    [
        ("ucb1", {}, lambda paid: bound(paid, 1, lambda _: (2 * math.log(len(paid))) ** 0.5)),
        ("d-ucb", {"memory": 10}, lambda paid: bound(paid, 0.9, lambda total: math.log(total) ** 0.5 / 2)),
        ("sw-ucb", {"window": 7}, lambda paid: bound(paid[-7:], 1, lambda n: math.log(n / 2) ** 0.5 / 2)),
        ("kl-ucb", {}, kl_bounds),
    ],
)
def test_index_policies_take_the_best_two_and_age_once_a_step(name, settings, slow):
    table = table_of("fractions", 200)
    played = in_blocks(begun(name, rg.Problem(ARMS, 200, UNIT, budget=2), **settings), table, 2)
    paid = np.where(np.eye(ARMS)[played].any(axis=1), table, np.nan)
    for step in range(1, 200):
        indices = np.array(slow(paid[:step]))
        assert indices[played[step]].min() >= np.sort(indices)[-2] - 1e-9


def test_the_kalman_filter_learns_from_every_arm_played():
    arms, rng = GaussianArms([0, 1, -2, 0.5], "matern32", 20, noise_share=0.1), np.random.default_rng(0)
    table = rng.normal(size=(40, 4))
    agent = begun("kalman-ucb", rg.Problem(4, 50, process=arms, budget=3))
    seen = np.eye(4)[in_blocks(agent, table, 3)].any(axis=1)
    truth = [
        regression(arms, arm, np.flatnonzero(when), table[when, arm], 40)[0][0]
        for arm, when in enumerate(seen.T)
    ]
    np.testing.assert_allclose(agent._state.beliefs.mean, truth, atol=1e-7)


def test_a_hidden_chain_is_filtered_on_every_click():
    moves, rates = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([[0.1, 0.6, 0.3], [0.7, 0.2, 0.4]])
    agent = begun("myopic", rg.Problem(3, 9, process=HiddenMarkovArms(moves, rates), budget=2))
    agent.observe([2, 0], [0, 1])
    posterior = np.array([0.75, 0.25]) * rates[:, 0] * (1 - rates[:, 2])
    np.testing.assert_allclose(agent._state.expected, posterior / posterior.sum() @ moves @ rates)


def test_whittle_plays_the_highest_indices():
    means, correlation = np.array([0.2, 0.35, 0.5, 0.55, 0.6]), 0.9
    table = 1.0 * (np.random.default_rng(0).random((100, 5)) < means)
    agent = begun("whittle", rg.Problem(5, 100, process=TwoStateArms(means, correlation), budget=2))
    rises, beliefs = means * (1 - correlation), means.copy()
    for row, arms in zip(table, in_blocks(agent, table, 2), strict=True):
        indices = np.array(list(map(rg.theory.whittle_index, rises, rises + correlation, beliefs)))
        assert indices[arms].min() >= np.sort(indices)[-2] - 1e-8
        beliefs[arms] = row[arms]
        beliefs = rises + correlation * beliefs


@pytest.mark.parametrize("name", ["mixing-ucb", "adaptive-mixing-ucb", "sweep-commit", "exp3", "exp3s"])
def test_agents_that_give_no_scores_do_not_apply(name):
    with pytest.raises(rg.NotApplicableError, match="budget=1"):
        started(name, rg.Problem(3, 10, phi_sum=1, c=0.01, alpha=1, delta=1, budget=1))


@pytest.mark.parametrize(
    ("arms", "payoffs"),
    [([0, 0], [1, 1]), ([0, 3], [1, 1]), ([-1, 0], [1, 1]), (0, 1), ([0, 1], [1]), ([0, 1], [1, np.nan])],
)
def test_a_bad_step_is_refused(arms, payoffs):
    with pytest.raises(rg.InputError):
        started("ucb1", rg.Problem(3, 10, budget=2)).observe(arms, payoffs)


def test_every_tier_knows_the_budget():
    problem = rg.Problem(3, 10, budget=2)
    assert [problem.known_to(tier).budget for tier in ("nothing", "bounds", "model")] == [2, 2, 2]
    with pytest.raises(rg.InputError, match="budget is 4"):
        rg.Problem(3, 10, budget=4)
