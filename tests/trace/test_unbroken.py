"""Without a horizon, a table is played from its first row and scored on its last 30%."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import restless_gym as rg
from restless_gym.evaluation import tasks
from restless_gym.processes.trace.unbroken import RUNS

ID = "RestlessTrace-v0"
NOISE = np.random.default_rng(0).normal(size=(439, 3))
SITES = pd.DataFrame(NOISE, columns=["Cork", "Galway", "Sligo"]).rolling(40).sum().dropna()
SITES = SITES.reset_index(drop=True)
TABLE, SPLIT, STEPS = SITES.to_numpy(), 280, 10  # so there are 12 windows


def compared(agents, data=SITES, episodes=None, run=(), **settings):
    return rg.compare(
        ID, agents, episodes, env_kwargs={"data": data, **settings}, progress=False, **dict(run)
    )


def totals(results, name="payoff"):
    return results.episodes.pivot(index="run", columns="episode", values=name).to_numpy()


class Rotating(rg.Agent):
    """Its arm tells how long it has played, and the horizon that it was given."""

    def reset(self, problem, rng):
        self.time = problem.horizon

    def act(self, obs):
        self.time += 1
        return self.time // 7 % 3


class RotatingTogether(rg.BatchAgent):
    def reset(self, problems, rngs):
        self.time, self.notes = problems[0].horizon, (f"{len(problems)} at once",)

    def act(self, obs):
        self.time += 1
        return np.full(len(obs), self.time // 7 % 3)


class RotatingModel:
    def __init__(self, start=400):
        self.start = start

    def predict(self, obs, state, episode_start, deterministic):
        assert len(obs) == RUNS
        time = (self.start if episode_start[0] else state) + 1
        return np.full(len(obs), time // 7 % 3), time


@pytest.mark.parametrize("agent", [Rotating(), RotatingTogether(), RotatingModel()], ids=type)
def test_every_kind_of_agent_starts_at_the_first_row_and_is_never_restarted(agent):
    results = compared([agent], shuffle=False)
    paid = TABLE[np.arange(400), np.arange(401, 801) // 7 % 3][SPLIT:].reshape(12, STEPS).sum(axis=1)
    windows = TABLE[SPLIT:].reshape(12, STEPS, 3)
    best = windows.max(axis=2).sum(axis=1)
    expected = {
        "payoff": paid,
        "regret_hindsight": best - paid,
        "regret_best_fixed": windows.sum(axis=1).max(axis=1) - paid,
        "regret_best_mean": STEPS * TABLE[SPLIT:].mean(axis=0).max() - paid,
        "regret_uniform": best - windows.mean(axis=2).sum(axis=1),
    }
    for name, values in expected.items():
        assert_allclose(totals(results, name), np.tile(values, (RUNS, 1)), atol=1e-9)
    assert results.info.envs[0].horizon == results.curves["step"].max() == STEPS
    assert results.curves["regret_hindsight"].iloc[-1] == pytest.approx(np.mean(best - paid))
    assert_allclose(results.pulls["pulls"], np.bincount(np.arange(681, 801) // 7 % 3) / 12)


def test_a_batch_agent_plays_its_runs_together_and_in_the_orders_that_an_agent_gets():
    together = compared([RotatingTogether()])
    assert together.info.agents[0].notes == [f"{RUNS} at once"]
    assert_array_equal(totals(together), totals(compared([Rotating()])))
    assert len(np.unique(totals(together), axis=0)) > 2


@pytest.mark.parametrize("budget", [None, 2])
def test_a_compiled_agent_earns_what_it_does_when_driven_by_hand(budget):
    agent, paid = rg.make_agent("d-ucb"), []
    limits = (TABLE[:SPLIT].min(), TABLE[:SPLIT].max())
    agent.reset(rg.Problem(3, len(TABLE), limits, budget=budget), np.random.default_rng(0))
    for row in TABLE:
        arms = agent.act(None)
        arms = np.argsort(-arms, kind="stable")[:budget] if budget else arms
        agent.observe(arms, row[arms])
        paid.append(np.sum(row[arms]))
    by_hand = np.reshape(paid[SPLIT:], (12, STEPS)).sum(axis=1)
    runs = totals(compared(["d-ucb"], shuffle=False, budget=budget))
    assert np.isclose(runs, by_hand).all(axis=1).any()  # Runs differ only in how they break ties.


def test_fewer_episodes_are_the_first_windows_and_more_are_refused():
    assert_array_equal(totals(compared(["thompson"], episodes=5)), totals(compared(["thompson"]))[:, :5])
    with pytest.raises(rg.InputError, match="holds 12 evaluation"):
        compared(["thompson"], episodes=13)


def test_a_horizon_asks_for_cold_starts():
    results = compared([Rotating()], horizon=STEPS, shuffle=False)
    windows = TABLE[SPLIT:].reshape(12, STEPS, 3)
    assert_allclose(totals(results)[0], windows[:, np.arange(STEPS), np.arange(11, 21) // 7 % 3].sum(axis=1))
    assert results.verdict().empty


def test_each_training_run_gives_the_mean_of_its_own_plays():
    models = [RotatingModel(start) for start in (0, 3)]
    results = compared({"method": models})
    assert_allclose(totals(results), [totals(compared([model])).mean(axis=0) for model in models])
    assert "in each run" in str(results)
    assert "one training run" in str(compared([models[0]]))


@pytest.mark.parametrize("budget", [None, 2])
def test_rollout_logs_the_scored_windows_of_the_first_run(budget):
    steps = rg.rollout(ID, "thompson", 4, env_kwargs={"data": SITES, "budget": budget})
    results = compared(["thompson"], episodes=4, budget=budget)
    assert_array_equal(steps["row"], np.arange(SPLIT, SPLIT + 4 * STEPS).repeat(budget or 1))
    assert_array_equal(steps["payoff"], TABLE[steps["row"], SITES.columns.get_indexer(steps["name"])])
    assert (steps.groupby("arm")["name"].nunique() == 1).all()
    assert_allclose(steps.groupby("episode")["payoff"].sum(), totals(results)[0])
    last = steps.groupby("episode")["regret_hindsight"].last()
    assert_allclose(last, totals(results, "regret_hindsight")[0])


class Waiting(rg.Agent):
    """Plays arm 0, and arm 1 after so many steps."""

    search_space = {"steps": rg.Search(4, 256, integer=True)}

    def __init__(self, steps):
        self.steps = steps

    def reset(self, problem, rng):
        self.time = 0

    def act(self, obs):
        self.time += 1
        return int(self.time > self.steps)


def test_tuning_plays_the_first_part_unbroken_and_ignores_a_wild_value():
    table = np.repeat([[1.0, 0.0], [0.0, 1.0], [9.0, 0.0]], [64, 76, 60], axis=0)
    table[100, 0] = 99_999
    results = compared([f"{__name__}:Waiting,tuned"], table, shuffle=False)
    assert results.info.agents[0].settings == {"steps": 64}


def test_a_table_is_tuned_alike_under_every_seed():
    first, second = (compared(["recency,tuned"], run={"seed": seed}) for seed in (1, 2))
    assert first.info.agents[0].settings == second.info.agents[0].settings
    assert not np.array_equal(totals(first), totals(second))


def test_resuming_and_workers_change_nothing(tmp_path, monkeypatch, capsys):
    agents, whole = ["recency,tuned", Rotating()], compared(["recency,tuned", Rotating()])
    monkeypatch.setattr(tasks, "TASK_SECONDS", 0)
    compared(agents, episodes=3, run={"out": tmp_path})
    sorted(tmp_path.glob("progress/*/1-2.npz"))[0].unlink()
    resumed = rg.compare(ID, agents, env_kwargs={"data": SITES}, out=tmp_path)
    assert f"Resuming: {2 * RUNS - 1} of {2 * RUNS}" in capsys.readouterr().err
    for results in (resumed, compared(agents, run={"workers": 2})):
        for name in ("episodes", "curves", "pulls", "timeline"):
            assert_frame_equal(getattr(results, name), getattr(whole, name), check_exact=True)
        assert_frame_equal(results.verdict(), whole.verdict(), check_exact=True)


def test_a_failure_names_its_run():
    class Failing(Rotating):
        def act(self, obs):
            raise RuntimeError("no arm")

    with pytest.warns(RuntimeWarning, match="in run 0: RuntimeError: no arm"):
        assert compared([Failing(), "ucb1"]).verdict()["agent"].item() == "ucb1"
