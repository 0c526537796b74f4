import tracemalloc

import numpy as np
import pytest

import restless_gym as rg
from restless_gym import theory
from restless_gym.processes.reactive import models
from restless_gym.processes.reactive.arms import checked_arms

MOVES, PAID = models.not_indexable()


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transitions": changed(MOVES, (0, 2, 1), 0.269)}, r"next\] for action 0, state 2 sums to 1.02"),
        ({"transitions": [MOVES, changed(MOVES, (1, 0), 0)]}, "arm 1, action 1, state 0 sums to 0"),
        ({"transitions": 0 * MOVES}, "action 0, state 0 sums to 0"),
        ({"transitions": changed(MOVES, (1, 1, 1), np.nan)}, "action 1, state 1 holds nan"),
        ({"transitions": changed(MOVES, (0, 0), [-0.1, 0.6, 0.5])}, "holds -0.1"),
        ({"transitions": MOVES.swapaxes(1, 2)}, "the columns do sum to 1"),
        ({"transitions": MOVES.swapaxes(0, 1)}, r"looks like \[state, action, next\]"),
        ({"transitions": np.moveaxis(MOVES, 0, 2)}, r"looks like \[state, next, action\]"),
        ({"transitions": np.stack([MOVES] * 5, axis=1)}, r"looks like \[action, arm, state, next\]"),
        ({"transitions": MOVES[0]}, r"must be transitions\[arm, action, state, next\]"),
        ({"transitions": 3}, r"shape \(\)"),
        ({"transitions": [[[1], [0, 1]]]}, "equally long lists"),
        ({"transitions": None}, "not an array of real numbers"),
        ({"transitions": np.broadcast_to(0.5, (10**9, 2, 2, 2))}, "past the limit of 60,000,000"),
        ({"transitions": np.broadcast_to(MOVES, (100_001, 2, 3, 3))}, "100,001 arms; give at most"),
        ({"rewards": PAID.T}, r"looks like \[state, action\]"),
        ({"rewards": PAID[1]}, r"rewards\[arm, action, state\]; give shape \(2, 3\)"),
        ({"rewards": changed(PAID, (1, 2), np.inf)}, r"rewards\[1, 2\] is inf"),
        ({"transitions": [MOVES] * 2, "rewards": [PAID] * 3}, r"give shape \(2, 2, 3\)"),
        ({"transitions": [MOVES] * 2, "n_arms": 3}, "n_arms is 3, but"),
        ({"budget": 5, "n_arms": 4}, "budget is 5, past the number of arms, 4"),
        ({"budget": -1}, "budget is -1"),
        ({"discount": 1.5}, "discount is 1.5"),
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 10**9}, "past the limit"),
        ({"start": [0, 3], "n_arms": 2}, r"start\[arm\], a state from 0 to 2"),
        ({"start": [0.5, 0.6, 0]}, "3 probabilities that sum to 1"),
        ({"start": [1.0, 0.0, 0.0], "n_arms": 3}, "could be each arm's state or a distribution"),
    ],
)
@pytest.mark.parametrize("function", [theory.lp_bound, theory.optimal_value])
def test_bad_input_gets_one_clear_line(function, changes, message):
    with pytest.raises(rg.InputError, match=message) as refusal:
        function(**{"transitions": MOVES, "rewards": PAID, "budget": 1} | changes)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("budget", "n_arms", "message"), [(1.5, 3, "whole number"), (500, 10**5, "too many")]
)
def test_exact_values_need_a_whole_budget_and_few_arms(budget, n_arms, message):
    with pytest.raises(rg.InputError, match=message):
        theory.optimal_value(MOVES, PAID, budget, n_arms=n_arms)


def test_rows_rounded_to_three_places_pass_and_the_users_array_is_untouched():
    thirds = np.full((2, 3, 3), 0.333)
    np.testing.assert_allclose(np.asarray(checked_arms(thirds, PAID).transitions), 1 / 3, rtol=1e-15)
    assert (thirds == 0.333).all()


def test_either_array_may_be_shared_by_all_arms():
    expected = theory.whittle_indices([MOVES, MOVES], [PAID, 2 * PAID], 0.5)
    np.testing.assert_array_equal(theory.whittle_indices(MOVES, [PAID, 2 * PAID], 0.5), expected)
    np.testing.assert_array_equal(theory.whittle_indices([MOVES, MOVES], PAID, 0.5), expected[[0, 0]])


@pytest.fixture
def peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.mark.parametrize(("n", "message"), [(5000, "5,000 states"), (10_000, "200,000,000 numbers")])
def test_too_many_states_are_refused_before_any_copy(n, message, peak_bytes):
    with pytest.raises(rg.InputError, match=message):
        checked_arms(np.broadcast_to(np.float32(1 / n), (2, n, n)), np.zeros((2, n)))
    assert peak_bytes() < 1e6


def test_many_arms_are_copied_once_and_a_late_fault_is_placed(peak_bytes):
    transitions, rewards = np.full((1000, 2, 50, 50), 0.02), np.zeros((2, 50))
    checked_arms(transitions, rewards)
    assert peak_bytes() < 2.5 * transitions.nbytes
    transitions[987, 1, 3, 0] = 0.5
    with pytest.raises(rg.InputError, match=r"arm 987, action 1, state 3 sums to 1\.48"):
        checked_arms(transitions, rewards)
