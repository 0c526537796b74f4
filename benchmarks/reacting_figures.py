"""The figures of docs/reactive.md: the agents' scores, checks against exact values, memory and growth.

python benchmarks/reacting_figures.py [PART]...
"""

import argparse
import itertools
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import restless_gym as rg
from restless_gym.processes.reactive import models

MDP = "RestlessMDP-v0"


def payoffs(env_id, agents, episodes, **settings):
    """Totals as [episode, agent]."""
    table = rg.compare(env_id, agents, episodes, env_kwargs=settings, progress=False).episodes
    return table.pivot(index="episode", columns="agent", values="payoff")


def suite():
    table = rg.compare("reactive", progress=False).episodes
    groups = table.groupby(["agent", "env"], sort=False, observed=True)
    regrets, errors = groups["regret_bound"].mean(), groups["regret_bound"].sem()
    uniform = groups["regret_uniform"].mean()
    print("Scores, and their standard errors")
    for figures in (1 - regrets / uniform, errors / uniform):
        print(figures.unstack(sort=False).round(3).to_string(na_rep=""))
    print(f"The mean nearest its bound is {(regrets / errors).min():.1f} standard errors below it")


def cycling():
    transitions, rewards = models.cycling()
    settings = {"transitions": transitions, "rewards": rewards, "n_arms": 1000, "budget": 400}
    paid = payoffs(MDP, ["whittle", "lp-index", "lp-update"], 10, **settings, horizon=2000) / (1000 * 2000)
    for agent in paid:
        print(f"Cycling: {agent} earns {paid[agent].mean():.4f} ± {paid[agent].sem():.5f} an arm a step")
    print(f"Cycling: the long-run bound is {rg.theory.lp_bound(**settings) / 1000:.4f}")


def adherence():
    for horizon, episodes in ((100, 1000), (1000, 100)):
        agents = ["random", "whittle", "myopic", "wiql", "whittle-thompson"]
        paid = payoffs("RestlessAdherence-v0", agents, episodes, horizon=horizon)
        gains = paid.sub(paid["random"], axis=0)
        gap = gains["whittle"].mean()
        for agent in agents[2:]:
            share = gains[agent].mean() / gap
            error = (gains[agent] - share * gains["whittle"]).sem() / gap
            print(f"Adherence, {horizon} steps: {agent} closes {share:.1%} ± {error:.1%} of the gap")


def whittles_value(transitions, rewards, horizon):
    """The exact total of Whittle's policy on three unlike arms of three states, with a budget of one."""
    indices, value = rg.theory.whittle_indices(transitions, rewards), np.zeros((3, 3, 3))
    for _ in range(horizon):
        later, value = value, np.empty_like(value)
        for states in itertools.product(range(3), repeat=3):
            cells = range(3), np.eye(3, dtype=int)[indices[range(3), states].argmax()], states
            value[states] = rewards[cells].sum() + np.einsum("i,j,k,ijk", *transitions[cells], later)
    return value.mean()


def tiny():
    rng, gaps = np.random.default_rng(0), []
    for _ in range(10):
        arms = {"transitions": rng.dirichlet(np.ones(3), (3, 2, 3)), "rewards": rng.normal(size=(3, 2, 3))}
        paid = payoffs(MDP, ["random", "whittle"], 2000, **arms, budget=1, horizon=10)
        exact = [rg.theory.uniform_value(**arms, budget=1, horizon=10), whittles_value(**arms, horizon=10)]
        gaps += list((paid[["random", "whittle"]].mean() - exact) / paid[["random", "whittle"]].sem())
    print(
        f"Tiny problems: {len(gaps)} means miss exact values by {np.sqrt(np.mean(np.square(gaps))):.2f} "
        f"standard errors (root mean square), and at most {np.abs(gaps).max():.2f}"
    )


def peak_gigabytes(env_id, agent, horizon):
    payoffs(env_id, [agent], 1, n_arms=100_000, budget=20_000, horizon=horizon)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)


def memory():
    """Memory does not grow with the horizon, so the slow bounds of Age and Collapsing get a short one."""
    for name, agent, horizon in (
        ("Adherence", "whittle-thompson", 100),
        ("Restart", "lp-update", 500),
        ("Age", "myopic", 5),
        ("Collapsing", "whittle", 5),
    ):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            peak = fresh.submit(peak_gigabytes, f"Restless{name}-v0", agent, horizon).result()
        print(f"One episode of {name} with 100,000 arms, by {agent}: {peak:.2f} GB at the peak")


@rg.compiled
def pick_each(priorities, key, room, arms):
    for step in range(len(priorities)):
        rg.pick_highest(priorities[step], key, step, room, arms)


def choosing():
    for arms in (100, 1000, 10_000, 100_000):
        priorities = np.random.default_rng(0).random((10**7 // arms, arms))
        room = np.zeros(4, np.uint32), np.zeros(arms), np.zeros(arms // 5, np.int64)
        pick_each(priorities[:1], *room)
        start = time.process_time()
        pick_each(priorities, *room)
        print(f"Choosing a fifth of {arms:,} arms: {(time.process_time() - start) * 100:.1f} ns an arm")


# A new process inherits the peak of its parent, so memory comes first.
PARTS = {part.__name__: part for part in (memory, suite, cycling, adherence, tiny, choosing)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    for name in parser.parse_args().parts or PARTS:
        PARTS[name]()
