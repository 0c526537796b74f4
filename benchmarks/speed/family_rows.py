"""Laws drawn in each episode, beside one fixed law of the same kind. Each run spans a reset."""

import gymnasium as gym
from agent_rows import compare_job
from env_rows import GP, batch_job, single_job
from timing import Job, Row, named

from restless_gym import Choice, LogUniform, Uniform, sample_paths
from restless_gym.sb3 import make_vec_env

SCALES = LogUniform(10, 3000)
# The id, its drawn keywords, and the fixed ones that it is held against.
FAMILIES = [
    (GP, {"length_scale": SCALES}, {}),
    ("RestlessGPSmooth-v0", {"length_scale": SCALES}, {}),
    ("RestlessGPSmooth-v0", {"length_scale": [SCALES] * 5}, {}),
    (GP, {"length_scale": SCALES, "noise_share": Uniform(0, 0.5)}, {"noise_share": 0.25}),
    (
        GP,
        {
            "length_scale": SCALES,
            "noise_share": Uniform(0, 0.5),
            "kernel": Choice(["exponential", "matern52"]),
        },
        {"kernel": "matern52", "noise_share": 0.25},
    ),
    (GP, {"length_scale": SCALES, "kernel": Choice(["exponential", "matern32", "matern52"])}, {}),
    ("RestlessGPRough-v0", {"length_scale": SCALES}, {}),
    ("RestlessChannel-v0", {"autocorrelation": Uniform(0, 0.99), "means": Uniform(0.2, 0.8)}, {}),
    ("RestlessAds-v0", {"boost": Uniform(0, 0.8), "redraw": LogUniform(0.001, 0.1)}, {}),
    ("RestlessMovingAverage-v0", {"window": Uniform(2, 50)}, {}),
    ("RestlessSticky-v0", {"epsilon": Uniform(0.01, 0.4)}, {}),
    ("RestlessJumps-v0", {"redraw": LogUniform(0.0005, 0.01)}, {}),
]


def paths_job(episodes, **settings):
    return Job(named(GP, episodes=episodes, **settings), lambda: sample_paths(GP, episodes, **settings).size)


def envs_job(make):
    return lambda count, **settings: batch_job(
        named(GP, num_envs=count, **settings), make(GP, count, **settings), 2001
    )


# The other interfaces, with small and large numbers of envs or episodes.
INTERFACES = {
    "vector": (envs_job(gym.make_vec), (3,)),
    "SB3": (envs_job(make_vec_env), (3, 300)),
    "compare": (lambda count, **settings: compare_job("d-ucb", GP, count, **settings), (3, 300)),
    "sample_paths": (paths_job, (3, 300)),
}


def family_rows():
    for env_id, drawn, fixed in FAMILIES:
        ours, peer = (gym.make_vec(env_id, 1024, horizon=2000, **settings) for settings in (drawn, fixed))
        name = named(env_id, num_envs=1024, **drawn)
        yield Row(
            "drawn law, vector", batch_job(name, ours, 2001), [batch_job("a fixed law", peer, 2001)], 0.7
        )
    for env_id, drawn, fixed in FAMILIES[:2]:
        ours = single_job(named(env_id, **drawn), gym.make(env_id, **drawn))
        yield Row("drawn law, single", ours, [single_job("a fixed law", gym.make(env_id, **fixed))], 0.7)
    for interface, (job, counts) in INTERFACES.items():
        for count in counts:
            fixed = job(count)
            fixed.name = "a fixed law"
            yield Row(f"drawn law, {interface}", job(count, length_scale=SCALES), [fixed], 0.7)
