"""Agents: through `compare`, whole call, and through `act` and `observe`."""

from functools import cache

import gymnasium as gym
import numpy as np
from env_rows import ARMS, GP, HORIZONS, IDS
from peers import PYMAB, SMPYBANDITS, pymab_job, smpybandits_job
from timing import Job, Row, named

import restless_gym as rg

CHANNEL = "RestlessChannel-v0"
ONLY_REACTING = ("lp-index", "lp-update", "wiql", "whittle-thompson")
REACTING = ("random", "myopic", "whittle", *ONLY_REACTING)
HOMES = {"sweep-commit": GP, "kalman-ucb": GP, "kalman-thompson": GP, "sticky-sampler": "RestlessSticky-v0"}


@cache
def peers_of(agent, arms=5, horizon=2000):
    """The peers' versions of an agent. One that neither has is set beside SMPyBandits' plain UCB."""
    jobs = [smpybandits_job(agent if agent in SMPYBANDITS else "ucb1", arms, horizon)]
    return [*jobs, pymab_job(agent, arms, horizon)] if agent in PYMAB else jobs


def compare_job(agent, env_id, episodes, label=None, **settings):
    horizon = gym.make(env_id, **settings).unwrapped.scenario.horizon

    def run():
        results = rg.compare(env_id, [agent], episodes=episodes, env_kwargs=settings, progress=False)
        return len(results.episodes) * horizon

    return Job(f"{label or agent} on {named(env_id, episodes=episodes, **settings)}", run)


def stepwise_job(name, env_id, **settings):
    env, agent = gym.make(env_id, **settings), rg.make_agent(name)
    env.reset(seed=0)
    table, problem = rg.sample_paths(env_id, **settings)[0].tolist(), env.unwrapped.problem

    def run():
        agent.reset(problem, np.random.default_rng(0))
        for row in table:
            arm = agent.act(None)
            agent.observe(arm, row[arm])
        return len(table)

    return Job(f"{name} on {named(env_id, **settings)}" if settings else name, run)


class PlainRandom(rg.Agent):
    def reset(self, problem, rng):
        self.arms = iter(rng.integers(problem.n_arms, size=problem.horizon).tolist())

    def act(self, obs):
        return next(self.arms)


def best_last_payoff(observations):
    return (observations[:, :-1:4] + observations[:, 1::4]).argmax(axis=1)


class Batched(rg.BatchAgent):
    def act(self, obs):
        return best_last_payoff(obs)


def own_loop_job(episodes, env_id=GP, policy=best_last_payoff, **settings):
    """What a user would write in place of `compare`, with no statistics and no regrets."""
    horizon = gym.make(env_id, **settings).unwrapped.scenario.horizon

    def run():
        envs = gym.make_vec(env_id, episodes, **settings)
        observations, _ = envs.reset(seed=0)
        for _ in range(horizon):
            observations = envs.step(policy(observations))[0]
        return horizon * episodes

    return Job("a loop over the vector env", run)


def agent_rows():
    for episodes in (30, 200, 1024, 5000):
        ours = compare_job(Batched(), GP, episodes, "a BatchAgent")
        yield Row("compare", ours, [own_loop_job(episodes)], 0.8, headline=episodes == 1024)
    yield Row("compare", compare_job("ucb1", CHANNEL, 1000), [pymab_job("ucb1", 5, 2000)], 50, headline=True)
    for agent in REACTING:
        for env_id in ("RestlessAdherence-v0", "RestlessRestart-v0"):
            yield Row("compare", compare_job(agent, env_id, 1 if agent == "lp-update" else 30))
    for agent in rg.agent_names():
        if agent in ONLY_REACTING:
            continue
        env_id = HOMES.get(agent, CHANNEL)
        target = 10 if agent in SMPYBANDITS else 5 if agent in ("adaptive", "generalist") else 2
        yield Row(
            "compare", compare_job(agent, env_id, 100), peers_of(agent), target, headline=agent == "adaptive"
        )
        yield Row("act, observe", stepwise_job(agent, env_id), peers_of(agent)[:1])
        for horizon in HORIZONS:
            job = compare_job(agent, env_id, max(1, 30_000 // horizon), horizon=horizon)
            yield Row("compare", job, peers_of(agent, horizon=horizon))
        for arms in ARMS if agent != "sticky-sampler" else ():
            yield Row(
                "compare", compare_job(agent, env_id, max(1, 200 // arms), n_arms=arms), peers_of(agent, arms)
            )
    for env_id, settings in IDS:
        if gym.make(env_id, **settings).unwrapped.scenario.reacts:
            yield Row("compare", compare_job("lp-index", env_id, 10, **settings))
        else:
            yield Row("compare", compare_job("ucb1", env_id, 30, **settings), peers_of("ucb1"))
    for arms in ARMS[1:]:
        job = compare_job("ucb1", CHANNEL, max(1, 200 // arms), n_arms=arms, budget=arms // 5)
        yield Row("compare", job, peers_of("ucb1", arms))
    yield Row(
        "compare", compare_job(PlainRandom(), CHANNEL, 10, "a plain Python agent"), peers_of("ucb1")[:1]
    )
