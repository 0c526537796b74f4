"""Stepping: the single env, the vector env and the SB3 VecEnv, bare and wrapped."""

import gymnasium as gym
import numpy as np
from peers import NumPyEnvs, jax_job
from stable_baselines3.common.vec_env import DummyVecEnv
from timing import Job, Row, named

import restless_gym as rg
from restless_gym.envs.catalogue import FAMILIES
from restless_gym.processes import MarkovArms
from restless_gym.processes.gaussian import KERNELS
from restless_gym.processes.reactive import models
from restless_gym.sb3 import make_vec_env

GP = "RestlessGP-v0"
ARMS, HORIZONS, LANES = (2, 7, 100, 1000), (10, 300, 10**6), (1, 3, 100, 16_384)
_CHAIN = np.random.default_rng(0).dirichlet(np.ones(4), 4)
NEEDS = {
    "RestlessTrace-v0": {"data": np.random.default_rng(0).random((100_000, 5))},
    "Restless-v0": {"process": MarkovArms([_CHAIN] * 5)},
    "RestlessMDP-v0": dict(
        zip(("transitions", "rewards"), models.cycling(), strict=True), n_arms=10, budget=4
    ),
}
IDS = [(env_id, NEEDS.get(env_id, {})) for env_id in FAMILIES]
VARIANTS = [
    *[
        (GP, {"kernel": kernel})
        for kernel in KERNELS
        if kernel not in ("exponential", "matern52", "powered-exponential")
    ],
    *[(GP, settings) for settings in ({"observation": "last"}, {"history": 4}, {"reward": "regret"})],
    (GP, {"observation": "evidence"}),
    (GP, {"budget": 2}),
    (GP, {"n_arms": 100, "budget": 20}),
    *[(GP, {"horizon": horizon}) for horizon in HORIZONS],
]


def random_actions(space, *shape):
    """Arms, or under a budget a priority for each arm."""
    rng = np.random.default_rng(0)
    if space.shape:
        return rng.uniform(-1, 1, (*shape, *space.shape)).astype(np.float32)
    return rng.integers(space.n, size=shape)


def single_job(name, env):
    actions = random_actions(env.action_space, 4000)
    actions = list(actions) if env.action_space.shape else actions.tolist()
    env.reset(seed=0)

    def run():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return Job(name, run)


def batch_job(name, envs, steps=None):
    """`steps` spans whole episodes where resets carry much of the cost."""
    sb3 = not hasattr(envs, "single_action_space")
    space = envs.action_space if sb3 else envs.single_action_space
    arms = space.shape[0] if space.shape else space.n
    steps = steps or int(np.clip(5_000_000 // (envs.num_envs * arms), 8, 2001))
    actions = random_actions(space, min(steps, 64), envs.num_envs)
    envs.reset() if sb3 else envs.reset(seed=0)

    def run():
        for step in range(steps):
            envs.step(actions[step % len(actions)])
        return steps * envs.num_envs

    return Job(name, run)


def single_rows():
    def cartpole():
        return [single_job("CartPole", gym.make("CartPole-v1"))]

    for env_id, settings in IDS + VARIANTS:
        name, default = named(env_id, **settings), (env_id, settings) == (GP, {})
        target = 5 if default else 4 if settings is NEEDS.get(env_id) or not settings else 2
        yield Row(
            "gym.make", single_job(name, gym.make(env_id, **settings)), cartpole(), target, headline=default
        )
        wrapped = single_job(name, rg.RegretWrapper(gym.make(env_id, **settings)))
        yield Row("RegretWrapper", wrapped, cartpole(), 3 if default else 2, headline=default)
    for arms in ARMS:
        peers = cartpole() if arms < 10 else [batch_job("NumPy env", NumPyEnvs(1, arms))]
        yield Row("gym.make", single_job(named(GP, n_arms=arms), gym.make(GP, n_arms=arms)), peers)


def vector_rows():
    def ours(lanes, env_id=GP, wrap=lambda envs: envs, steps=None, **settings):
        return batch_job(
            named(env_id, num_envs=lanes, **settings), wrap(gym.make_vec(env_id, lanes, **settings)), steps
        )

    def cartpole(lanes):
        return [batch_job("vector CartPole", gym.make_vec("CartPole-v1", lanes), 200 if lanes < 2000 else 20)]

    yield Row("gym.make_vec", ours(1024, steps=2001), [jax_job(1024, 5)], 5, headline=True)
    yield Row("gym.make_vec", ours(16), cartpole(16), 4, headline=True)
    for env_id, settings in IDS[1:] + VARIANTS + [(GP, {"autoreset_mode": "SameStep"})]:
        yield Row("gym.make_vec", ours(1024, env_id, steps=2001, **settings), cartpole(1024))
    for lanes in LANES:
        yield Row("gym.make_vec", ours(lanes), cartpole(lanes))
        yield Row("gym.make_vec", ours(lanes), [jax_job(lanes, 5)])
        yield Row("VectorRegretWrapper", ours(lanes, wrap=rg.VectorRegretWrapper), cartpole(lanes))
    for arms in ARMS:
        peers = [batch_job("NumPy env", NumPyEnvs(1024, arms)), jax_job(1024, arms)]
        yield Row("gym.make_vec", ours(1024, n_arms=arms), peers)


def sb3_rows():
    def row(lanes, env_id=GP, target=2, **settings):
        # Past 128 envs the peer's rate no longer changes, and only takes longer to measure.
        dummy = DummyVecEnv([lambda: gym.make(env_id, **settings)] * min(lanes, 128))
        whole = 2000 if lanes <= 128 and "n_arms" not in settings else None
        ours = batch_job(
            named(env_id, num_envs=lanes, **settings), make_vec_env(env_id, lanes, seed=0, **settings), whole
        )
        peer = batch_job("DummyVecEnv of our env", dummy, 50)
        return Row("SB3 VecEnv", ours, [peer], target, headline=target > 2)

    yield row(128, target=20)
    for env_id, settings in IDS[1:] + VARIANTS + [(GP, {"n_arms": arms}) for arms in ARMS]:
        yield row(128, env_id, **settings)
    for lanes in LANES:
        yield row(lanes)
