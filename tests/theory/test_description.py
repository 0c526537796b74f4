import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import restless_gym as rg
from restless_gym.cli.describe import describe
from restless_gym.envs.guarantees import paper_bounds
from restless_gym.envs.making import make_scenario
from tests.core.envs_under_test import IDS
from tests.theory.test_inputs import Coins

TABLE = np.random.default_rng(0).random((500, 3))


def bounds(env_id, name, settings, **env_kwargs):
    return paper_bounds(make_scenario(env_id, **env_kwargs), rg.make_agent(name, **settings), [10, 1000])


@pytest.mark.parametrize(
    "env_id",
    [name for name in IDS if name not in ("Restless-v0", "RestlessTrace-v0", "RestlessMeta-v0")],
)
def test_each_env_has_exact_values_and_just_one_algorithms_bound(env_id):
    lines = rg.describe(env_id)
    assert lines["Hindsight oracle earns"].endswith("(exact)")
    assert lines["Theorem 1"].startswith("does not apply") == ("GP" in env_id)
    assert lines["Proposition 5"].startswith("does not apply") != ("GP" in env_id)


def test_the_command_takes_settings():
    app = typer.Typer()
    app.command()(describe)
    twins = ["--set", "means=[0.5,0.5]", "--set", "autocorrelation=0.8", "--set", "horizon=30"]
    output = CliRunner().invoke(app, ["RestlessChannel-v0", *twins]).output
    assert "0.56 at lag 1" in output
    assert "20.8 per episode (exact)" in output


def test_a_users_process_and_a_trace_are_described():
    own = rg.describe("Restless-v0", process=Coins(mixing_sum=0))
    assert own["Mixing sum"] == "0 (upper bound)"
    assert "at most 0 per episode" in own["Proposition 3"]
    assert "not known" in own["Hindsight oracle earns"]
    assert "500 times" in rg.describe("RestlessTrace-v0", data=TABLE)["Table"]


def test_theorem_1_is_drawn_in_the_payoffs_own_unit():
    chains = [[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0.5, 0.5]]]
    expected = [10 * rg.theory.mixing_ucb_bound([1 / 3, 0.5], 14 / 9, n) for n in (10, 1000)]
    found = bounds("RestlessMixing-v0", "mixing-ucb", {}, transitions=chains, payoffs=[[-4, 6]] * 2)
    assert found == {"regret_best_mean": ("Theorem 1", pytest.approx(expected))}


def test_proposition_5_is_drawn_at_the_agents_own_cycle():
    expected = [rg.theory.sweep_commit_bound(5, -np.expm1(-1e-3), 1, 0.2, 40, T) for T in (10, 1000)]
    found = bounds("RestlessGP-v0", "sweep-commit", {"m": 40})
    assert found == {"regret_hindsight": ("Proposition 5", pytest.approx(expected))}


@pytest.mark.parametrize(
    ("env_id", "name", "settings", "env_kwargs"),
    [
        ("RestlessMixing-v0", "ucb1", {}, {}),
        ("RestlessMixing-v0", "adaptive-mixing-ucb", {}, {}),
        ("RestlessMixing-v0", "mixing-ucb", {"phi_sum": 0.01}, {}),
        ("RestlessMixing-v0", "mixing-ucb", {"width": "proof"}, {}),
        ("RestlessMixing-v0", "mixing-ucb", {}, {"mean_range": (0.2, 0.8)}),
        ("RestlessMixing-v0", "sweep-commit", {"m": 20}, {}),
        ("RestlessGP-v0", "mixing-ucb", {"phi_sum": 1}, {}),
        ("RestlessGP-v0", "sweep-commit", {"m": 9}, {}),
        ("RestlessGP-v0", "sweep-commit", {}, {"length_scale": 5}),
        ("RestlessGP-v0", "sweep-commit", {}, {"length_scale": [1e3, 1e4], "n_arms": 2}),
        ("RestlessTrace-v0", "mixing-ucb", {}, {"data": TABLE}),
    ],
)
def test_no_bound_is_drawn_where_its_conditions_fail(env_id, name, settings, env_kwargs):
    assert bounds(env_id, name, settings, **env_kwargs) == {}
