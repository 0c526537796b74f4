"""Several arms a step, on arms that do not react."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.testing import assert_allclose, assert_array_equal

import restless_gym as rg
from tests.core.envs_under_test import IDS, REGRETS, keywords

GP = "RestlessGP-v0"


def direct_regrets(table, arms, means):
    """The three regrets after each step, as [step, regret], by sorting."""

    def top(values):
        return np.sort(values)[..., -arms.shape[1] :].sum(axis=-1)

    best = [top(means) * np.arange(1, len(table) + 1), top(table).cumsum(), top(table.cumsum(axis=0))]
    return np.transpose(best) - np.take_along_axis(table, arms, 1).sum(axis=1).cumsum()[:, None]


@pytest.mark.parametrize("env_id", IDS)
def test_regrets_equal_sums_over_the_paths(env_id):
    settings = keywords(env_id, horizon=40)
    table = rg.sample_paths(env_id, 2, seed=3, **settings)[1]
    budget = max(1, table.shape[1] - 2)
    env = rg.RegretWrapper(gym.make(env_id, budget=budget, **settings))
    env.reset(seed=3, options={"eval_episode": 1})
    priorities = np.random.default_rng(0).normal(0, 5, table.shape)
    arms = np.sort(priorities.argsort()[:, -budget:])
    wanted = direct_regrets(table, arms, env.unwrapped.means)
    for step, action in enumerate(priorities):
        _, reward, _, _, info = env.step(action)
        assert_array_equal(info["arms"], arms[step])
        assert_array_equal(info["payoffs"], table[step, arms[step]])
        assert reward == pytest.approx(info["payoffs"].sum())
        assert_allclose([info[key] for key in REGRETS], wanted[step], atol=1e-9)


@pytest.mark.parametrize("observation", ["summary", "last", "evidence"])
def test_it_passes_gymnasiums_checker(observation):
    check_env(gym.make(GP, budget=2, horizon=9, observation=observation).unwrapped)


def test_the_last_observation_holds_each_played_arms_payoff():
    env = gym.make(GP, budget=2, horizon=4, observation="last")
    env.reset(seed=0)
    env.step([0, 1, 1, 0, 0])
    seen, *_, info = env.step([1, 0, 0, 1, 0])
    assert_allclose(seen, [1, 0, 0, 1, 0, info["payoffs"][0], 0, 0, info["payoffs"][1], 0, 0.5], rtol=1e-6)


def test_the_hindsight_choice_has_no_regret_and_the_regret_reward_is_what_was_missed():
    table = rg.sample_paths(GP, horizon=50, n_arms=9)[0]
    env = gym.make(GP, budget=4, horizon=50, n_arms=9, reward="regret")
    env.reset(seed=0, options={"eval_episode": 0})
    assert [env.step(row)[1] for row in table[:-1]] == [0] * 49
    ranked = np.sort(table[-1])
    assert env.step(-table[-1])[1] == pytest.approx(ranked[:4].sum() - ranked[-4:].sum())


def test_ties_are_broken_evenly_and_repeatably():
    def played():
        env = gym.make(GP, budget=2, horizon=3000)
        env.reset(seed=0)
        return np.array([env.step([1, 1, 1, 1, -1])[4]["arms"] for _ in range(3000)])

    assert_allclose(np.bincount(played().ravel(), minlength=5) / 3000, [0.5] * 4 + [0], atol=0.04)
    assert_array_equal(played(), played())


class Hopeful(rg.Agent):
    def reset(self, problem, rng):
        self.last, self.rng = np.full(problem.n_arms, 9.0), rng

    def act(self, obs):
        return (self.last + 0.1 * self.rng.random(len(self.last))).round(1)

    def observe(self, arms, payoffs):
        self.last[arms] = payoffs


class BatchHopeful(rg.BatchAgent):
    def reset(self, problems, rngs):
        self.last, self.rngs = np.full((len(rngs), problems[0].n_arms), 9.0), rngs

    def act(self, obs):
        return (self.last + [0.1 * rng.random(self.last.shape[1]) for rng in self.rngs]).round(1)

    def observe(self, arms, payoffs):
        np.put_along_axis(self.last, arms, payoffs, 1)


def test_compare_scores_every_kind_of_agent_by_the_same_sums():
    settings = {"horizon": 60, "n_arms": 7}
    agents = {"alone": Hopeful(), "batched": BatchHopeful(), "compiled": "d-ucb"}
    totals = rg.compare(GP, agents, 3, env_kwargs=settings | {"budget": 3}).episodes.set_index("agent")
    assert_array_equal(totals.loc["alone"], totals.loc["batched"])
    table = rg.sample_paths(GP, 3, **settings)[2]
    for label, agent in agents.items():
        steps = rg.rollout(GP, agent, 3, env_kwargs=settings | {"budget": 3}).query("episode == 2")
        wanted = direct_regrets(table, steps["arm"].to_numpy().reshape(60, 3), np.linspace(0, 0.2, 7))
        assert_allclose(steps[list(REGRETS)][::3], wanted, atol=1e-9)
        last = totals.loc[label].iloc[2]
        assert_allclose(last[["payoff", *REGRETS]].to_numpy(float), [steps["payoff"].sum(), *wanted[-1]])
        assert last["regret_uniform"] == pytest.approx(np.sort(table)[:, -3:].sum() - 3 * table.mean(1).sum())


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (2, "a priority for each arm"),
        ([0, 1], r"shape \(5,\)"),
        ([0, 1, np.nan, 0, 0], "arm 2 is NaN"),
        ("a", "shape"),
    ],
)
def test_a_bad_action_changes_nothing(action, message):
    env, twin = gym.make(GP, budget=2), gym.make(GP, budget=2)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(rg.InputError, match=message):
        env.step(action)
    np.testing.assert_equal(env.step(np.arange(5) < 2), twin.step([7, np.inf, -np.inf, 0, 0]))


@pytest.mark.parametrize(
    ("budget", "message"), [(6, "past the number of arms, 5"), (0, "from 1"), (0.5, "whole")]
)
def test_a_bad_budget_is_refused(budget, message):
    with pytest.raises(rg.InputError, match=message):
        gym.make(GP, budget=budget)


def test_the_papers_algorithms_say_that_they_do_not_apply():
    with pytest.raises(rg.NotApplicableError, match="budget=2"):
        rg.compare(GP, ["sweep-commit"], env_kwargs={"budget": 2})


def test_describe_speaks_of_as_many_arms_as_are_played():
    assert rg.describe(GP, budget=2)["Best 2 arms earn"].startswith("0.35 per step")
    table = np.tile([[4, 0, 1], [0, 2, 3], [0, 2, 3], [4, 0, 3]], (50, 1))
    lines = rg.describe("RestlessTrace-v0", data=table, budget=2)
    assert lines["Best 2 arms"] == "2, 0, with mean total 4.5" and "Best arm" not in lines
    assert "best 2 arms pay 5.5, which gains 1 per step" in lines["Oracle"]
    assert "loses 0.503 per step" in lines["Following the leader"]
