"""Estimates from a table agree with the law that made it."""

import numpy as np
import pytest
from scipy.signal import lfilter

from restless_gym.processes import TraceArms
from restless_gym.processes.trace.estimates import estimate_inputs


def autoregressive(correlation, rows=60_000, arms=3):
    noise = np.random.default_rng(0).normal(size=(rows + 5000, arms))
    return lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise, axis=0)[5000:]


def test_correlation_agrees_with_the_direct_sum():
    table = autoregressive(0.8, rows=500)
    direct = [
        1 - np.mean((table[lag:] - table[:-lag]) ** 2) / 2 / table.var(axis=0).mean() for lag in (1, 2, 50)
    ]
    assert np.take(estimate_inputs(table).correlation, [1, 2, 50]) == pytest.approx(direct)


def test_power_law_of_an_exponential_kernel():
    estimates = estimate_inputs(autoregressive(0.99) + np.array([0, 1, 2]))
    assert estimates.c == pytest.approx(0.01, rel=0.25)
    assert estimates.alpha == pytest.approx(1, abs=0.1)
    assert estimates.delta == pytest.approx(2, abs=0.2)
    lags = np.arange(1, 101)
    assert (1 - np.array(estimates.correlation[1:]) <= 1.01 * estimates.c * lags**estimates.alpha).all()


def test_mixing_sum_of_two_state_chains():
    flips = np.random.default_rng(0).random((200_000, 2)) < 0.2
    phi = 0.5 * 0.6 ** np.arange(1, 100)
    exact = np.sum(1 - (1 - phi) ** 2)
    assert estimate_inputs(flips.cumsum(axis=0) % 2.0).phi_sum == pytest.approx(exact, rel=0.05)
    assert estimate_inputs(flips.astype(float)).phi_sum == 0


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_estimates_have_no_unit(scale):
    table = autoregressive(0.9, rows=2000)
    plain, scaled = estimate_inputs(table), estimate_inputs(scale * (table + 3))
    for name in ("phi_sum", "c", "alpha", "delta"):
        assert getattr(scaled, name) == pytest.approx(getattr(plain, name))


@pytest.mark.parametrize(
    ("correlation", "gap", "regime"),
    [(0, 0, "weakly"), (0.6, 0, "between the two"), (0.995, 0, "can pay"), (0.995, 20, "too far apart")],
)
def test_regime(correlation, gap, regime):
    table = autoregressive(correlation, rows=20_000) + np.array([0, 0, gap])
    assert regime in TraceArms(table).description()["Regime"]


def test_description_of_a_table_worked_by_hand():
    description = TraceArms([[4, 0], [0, 2], [0, 2], [4, 0]]).description()
    assert description["Best arm"] == "0, with mean 2"
    assert "pays 3, which gains 1 per step" in description["Oracle"]
    assert "loses 0.667 per step" in description["Following the leader"]


@pytest.mark.parametrize("table", [np.ones((50, 2)), np.full((50, 2), 0.1), np.eye(2), np.eye(3)])
def test_constant_and_tiny_tables_have_finite_estimates(table):
    process = TraceArms(table)
    estimates = process.estimates
    assert np.isfinite([estimates.phi_sum, estimates.delta]).all()
    assert estimates.c > 0
    assert 0 < estimates.alpha <= 1
    assert process.payoff_range[0] < process.payoff_range[1]
    assert "nan" not in " ".join(process.description().values())
