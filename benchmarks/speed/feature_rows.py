"""Batched agents, logs, tables, budgets and arms that react, through the interfaces that other rows miss."""

import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
from agent_rows import CHANNEL, Batched, compare_job, own_loop_job, peers_of, stepwise_job
from env_rows import GP, batch_job, single_job
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import Job, Row, named

import restless_gym as rg
from restless_gym.sb3 import make_vec_env

TRACE, RESTART = "RestlessTrace-v0", "RestlessRestart-v0"
# An id with an agent for it, and a small and a large size.
BUDGETS = [
    (env_id, agent, {"n_arms": arms, "budget": arms // 3, "horizon": 200})
    for env_id, agent in ((GP, "recency"), (RESTART, "whittle"))
    for arms in (6, 1500)
]
TABLES = [(3000, 3), (150_000, 12)]


class FirstFeature(rg.BatchAgent):
    def __init__(self, n_arms):
        self.n_arms = n_arms

    def act(self, obs):
        return obs[:, : obs.shape[1] // self.n_arms * self.n_arms : obs.shape[1] // self.n_arms]


def rollout_job(agent, env_id, episodes, **settings):
    def run():
        return len(rg.rollout(env_id, agent, episodes, env_kwargs=settings)) // settings.get("budget", 1)

    return Job(f"{agent} on {named(env_id, episodes=episodes, **settings)}", run)


def by_hand_job(name, env_id, episodes=1, logged=False, **settings):
    """An agent driven through the single env. With `logged`, it is what `rollout` replaces."""
    env, agent = rg.RegretWrapper(gym.make(env_id, **settings)), rg.make_agent(name)
    scenario = env.unwrapped.scenario
    told = ("arms", "arm_payoffs", "states") if scenario.reacts else ("arms", "payoffs")

    def run():
        log = []
        for episode in range(episodes):
            observation, _ = env.reset(seed=episode)
            agent.reset(env.unwrapped.problem, np.random.default_rng(episode))
            for step in range(scenario.horizon):
                observation, reward, _, _, info = env.step(action := agent.act(observation))
                agent.observe(*([info[key] for key in told] if scenario.budget else (action, reward)))
                log.append((episode, step, reward, info[scenario.headline]))
        return len(pd.DataFrame(log) if logged else log)

    return Job("a loop over gym.make" if logged else f"{name} on {named(env_id, **settings)}", run)


def table_of(rows, arms):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, arms)).cumsum(axis=0) / 50 + rng.normal(size=(rows, arms)))


def unbroken_job(agent, table):
    def run():
        results = rg.compare(TRACE, [agent], env_kwargs={"data": table}, progress=False)
        return results.episodes["run"].nunique() * len(table)

    return Job(f"{agent} on {len(table)} rows of {table.shape[1]} arms, unbroken", run)


def table_rows():
    """Rates count rows, each time that they are played or read."""
    for rows, arms in TABLES:
        table, size = table_of(rows, arms).add_prefix("arm"), f"{rows} rows of {arms} arms"
        for agent in ("recency", "adaptive") if rows < 10_000 else ("recency",):
            yield Row("compare", unbroken_job(agent, table), peers_of("ucb1", arms)[:1])

        def logged(table=table):
            rg.rollout(TRACE, "recency", None, env_kwargs={"data": table})
            return len(table)

        yield Row("rollout", Job(f"recency on {size}, unbroken", logged), peers_of("ucb1", arms)[:1])
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "table.csv"), index=False, float_format="%.4f")
            ours = Job(size, lambda path=path: len(rg.read_trace(path)))
            yield Row(
                "read_trace", ours, [Job("read_csv", lambda path=path: len(pd.read_csv(path)))], 1 / 1.5
            )


def budget_rows():
    for env_id, agent, size in BUDGETS:
        name, episodes = named(env_id, **size), 2 if size["n_arms"] > 100 else 40
        yield Row("gym.make", single_job(name, gym.make(env_id, **size)))
        yield Row("act, observe", by_hand_job(agent, env_id, **size))
        peer = by_hand_job(agent, env_id, episodes, logged=True, **size)
        yield Row("rollout", rollout_job(agent, env_id, episodes, **size), [peer])
        batched = FirstFeature(size["n_arms"])
        ours = compare_job(batched, env_id, 8 * episodes, "a BatchAgent", **size)
        yield Row("compare", ours, [own_loop_job(8 * episodes, env_id, batched.act, **size)], 0.8)
        name = named(env_id, num_envs=episodes, **size)
        envs = rg.VectorRegretWrapper(gym.make_vec(env_id, episodes, **size))
        yield Row("VectorRegretWrapper", batch_job(name, envs, 201))
        dummy = DummyVecEnv([lambda env_id=env_id, size=size: gym.make(env_id, **size)] * episodes)
        ours = batch_job(name, make_vec_env(env_id, episodes, seed=0, **size), 200)
        yield Row("SB3 VecEnv", ours, [batch_job("DummyVecEnv of our env", dummy, 200)])


def feature_rows():
    ours = compare_job(Batched(), GP, 40, "a BatchAgent", n_arms=150)
    yield Row("compare", ours, [own_loop_job(40, n_arms=150)], 0.8)
    for agent in ("recency", "generalist"):
        for arms, episodes in ((3, 10), (150, 1)):
            peer = by_hand_job(agent, GP, episodes, logged=True, n_arms=arms)
            yield Row("rollout", rollout_job(agent, GP, episodes, n_arms=arms), [peer])
        yield Row("act, observe", stepwise_job(agent, CHANNEL, n_arms=150), peers_of("ucb1", 150)[:1])
    yield from table_rows()
    yield from budget_rows()
