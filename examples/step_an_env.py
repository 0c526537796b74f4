"""Step an env by hand with one of the paper's algorithms, and watch the three regrets."""

import argparse

import gymnasium as gym
import numpy as np

import restless_gym as rg

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--small", action="store_true", help="play a short episode")
horizon = 100 if parser.parse_args().small else 2000

env = rg.RegretWrapper(gym.make("RestlessGP-v0", horizon=horizon, render_mode="ansi"))
agent = rg.make_agent("sweep-commit", m="best")

obs, info = env.reset(seed=0)
agent.reset(env.unwrapped.problem, np.random.default_rng(0))
terminated = truncated = False
while not (terminated or truncated):
    arm = agent.act(obs)
    obs, payoff, terminated, truncated, info = env.step(arm)
    agent.observe(arm, payoff)

print(env.render())
for name, total in info.items():
    print(f"{name:18} {total / horizon:7.3f} per step")
