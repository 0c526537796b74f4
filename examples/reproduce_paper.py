"""Check the paper's four claims by simulation, and draw them with 95% intervals.

python examples/reproduce_paper.py [--small] [--out paper.png]
"""

import argparse

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure

import restless_gym as rg
from restless_gym import theory

BLUE, ORANGE, GREEN = "#0072B2", "#D55E00", "#009E73"
BOUND = {"color": "black", "linestyle": "--"}


def problem_of(env_id, **env_kwargs):
    env = gym.make(env_id, **env_kwargs)
    env.reset(seed=0)
    return env.unwrapped.problem


def regrets(env_id, agent, key, episodes, **env_kwargs):
    results = rg.compare(env_id, [agent], episodes=episodes, seed=0, env_kwargs=env_kwargs)
    return results.episodes[key].to_numpy()


def draw_means(axes, x, samples, label, color, marker="o"):
    samples = np.array(samples)
    margins = 1.96 * samples.std(axis=1, ddof=1) / np.sqrt(samples.shape[1])
    axes.errorbar(x, samples.mean(axis=1), margins, fmt=marker, ms=4, capsize=3, color=color, label=label)


def algorithm_1(axes, episodes, longest):
    """On weakly dependent arms, regret grows as log n and stays under Theorem 1's curve."""
    env_id, problem = "RestlessMixing-v0", problem_of("RestlessMixing-v0")
    steps = np.geomspace(100, longest, 9).round().astype(int)
    simulated = [regrets(env_id, "mixing-ucb", "regret_best_mean", episodes, horizon=n) for n in steps]
    bound = [theory.mixing_ucb_bound(problem.means, problem.phi_sum, n) for n in steps]
    axes.plot(steps, bound, label="Theorem 1", **BOUND)
    draw_means(axes, steps, simulated, "Algorithm 1, simulated", BLUE)
    axes.set(title="1. Algorithm 1 on weakly dependent chains", xscale="log")
    axes.set(xlabel="steps", ylabel="regret against the best mean", ylim=0)


def switching_gain(axes, episodes, n=200):
    """Switching gains little while dependence is weak. On two identical chains, myopic play is optimal."""
    env_id, memories = "RestlessChannel-v0", [0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95]
    exact, bound, simulated = [], [], []
    for memory in memories:
        keywords = {"means": [0.5, 0.5], "autocorrelation": memory, "horizon": n}
        arms = problem_of(env_id, **keywords).process
        exact.append(theory.best_switching_value(arms.transitions, arms.payoffs, n) / n - 0.5)
        bound.append(theory.switching_gain_bound(arms.transitions, n) / n)
        simulated.append(-regrets(env_id, "myopic", "regret_best_mean", episodes, **keywords) / n)
    axes.plot(memories, bound, label="Proposition 3", **BOUND)
    axes.plot(memories, exact, color=BLUE, label="best switching policy, exact")
    draw_means(axes, memories, simulated, "myopic policy, simulated", BLUE)
    axes.set(title="2. What switching gains on two identical chains")
    axes.set(xlabel="autocorrelation", ylabel="gain per step over the best arm")


def samples_of_arm_1(agent, problem, table, count):
    agent.reset(problem)
    samples = []
    for row in table:
        arm = agent.act(None)
        agent.observe(arm, row[arm])
        if arm == 1:
            samples.append(row[arm])
        if len(samples) == count:
            break
    return samples


def example_1(axes, episodes, count=25, epsilon=0.1, delta=0.05):
    """The chain forgets its first value, but the policy's samples of it never do."""
    env_id, wait = "RestlessSticky-v0", theory.sticky_wait(epsilon, delta)
    tables = rg.sample_paths(env_id, episodes=episodes, epsilon=epsilon, horizon=count * (wait + 1))
    agent, problem = rg.make_agent("sticky-sampler", delta=delta), problem_of(env_id, epsilon=epsilon)
    sampled = np.array([samples_of_arm_1(agent, problem, table, count) for table in tables]).T
    chain, numbers = tables[:, :count, 1].T, np.arange(1, count + 1)
    axes.plot(numbers, [theory.sticky_agreement(epsilon, wait, n) for n in numbers], color=BLUE)
    draw_means(axes, numbers, sampled == sampled[0], "the policy's samples (line: exact)", BLUE)
    axes.plot(numbers, (1 + (1 - 2 * epsilon) ** (numbers - 1)) / 2, color=ORANGE)
    draw_means(axes, numbers, chain == chain[0], "the chain itself (line: exact)", ORANGE, "s")
    axes.set(title="3. Example 1: samples that never mix")
    axes.set(xlabel="sample", ylabel="probability of equalling the first")


def algorithm_2(axes, episodes, T):
    """As arms drift more slowly, switching nears the hindsight oracle and the best single arm does not."""
    env_id, scales = "RestlessGP-v0", np.geomspace(10, 100_000, 9)
    settings = [{"means": [0, 0], "length_scale": scale, "horizon": T} for scale in scales]
    problems = [problem_of(env_id, **keywords) for keywords in settings]
    cs = [problem.c for problem in problems]

    def draw_agent(agent, label, color, marker):
        rates = [
            regrets(env_id, agent, "regret_hindsight", episodes, **keywords) / T for keywords in settings
        ]
        draw_means(axes, cs, rates, f"{label} (line: exact)", color, marker)

    bound = [theory.sweep_commit_bound(2, c, 1, 0, theory.cycle_length(2, c, 1, 0), T) / T for c in cs]
    axes.plot(cs, bound, label="Proposition 5", **BOUND)
    axes.plot(cs, [theory.expected_max([0, 0])] * len(cs), color=GREEN)
    draw_agent("best-mean", "best single arm", GREEN, "^")
    for m, label, color, marker in ((None, "published m", BLUE, "o"), ("best", "best m", ORANGE, "s")):
        agent = rg.make_agent("sweep-commit", m=m)
        exact = [
            theory.sweep_commit_rate(p.means, p.process.semivariance, agent.cycle_length(p)) for p in problems
        ]
        axes.plot(cs, exact, color=color)
        draw_agent(agent, f"Algorithm 2, {label}", color, marker)
    axes.set(title="4. Algorithm 2 on two Gaussian arms", xscale="log", yscale="log")
    axes.set(xlabel="c (slower drift to the right)", ylabel="hindsight regret per step")
    axes.invert_xaxis()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a few short episodes")
    parser.add_argument("--out", default="paper.png", help="where to write the figure")
    options = parser.parse_args()
    episodes, longest = (10, 10_000) if options.small else (200, 1_000_000)

    figure = Figure(figsize=(11, 8), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    algorithm_1(panels[0], episodes, longest)
    switching_gain(panels[1], episodes)
    example_1(panels[2], 10 * episodes)
    algorithm_2(panels[3], episodes, longest // 10)
    for axes in panels:
        axes.legend(frameon=False, fontsize=9)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(options.out, dpi=110)
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
