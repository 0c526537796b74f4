"""Train PPO on drifting Gaussian arms, and rank it against the paper's algorithm and a tuned classic."""

import argparse

from stable_baselines3.common.utils import LinearSchedule

import restless_gym as rg
from restless_gym.sb3 import ArmPolicy, GuidedPPO, RegretCallback, make_vec_env

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--small", action="store_true", help="finish in a few seconds, having learnt little")
small = parser.parse_args().small
steps, horizon, episodes = (16_000, 50, 20) if small else (1_000_000, 2000, 500)

envs = make_vec_env("RestlessGP-v0", n_envs=256, horizon=horizon, stagger=True)
model = GuidedPPO(
    ArmPolicy,
    envs,
    learning_rate=LinearSchedule(7e-3, 1.4e-4, 1),
    n_steps=32,
    batch_size=512,
    n_epochs=1,
    gamma=0.98,
    gae_lambda=0.95,
    normalize_advantage=False,
    seed=0,
    verbose=1,
)
model.learn(steps, RegretCallback(), log_interval=25)

agents = {"ppo": model, "sweep-commit,m=best": "sweep-commit,m=best"}
if not small:
    agents["d-ucb,tuned"] = "d-ucb,tuned"
results = rg.compare("RestlessGP-v0", agents, episodes=episodes, env_kwargs={"horizon": horizon})
print(results.table())
