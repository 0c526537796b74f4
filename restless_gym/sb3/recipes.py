"""The defaults behind `restless-gym train`, as data."""

from dataclasses import dataclass
from typing import Any

from restless_gym.checks import one_of

MAX_STEPS = 1_000_000_000
# SB3 seeds NumPy's global generator, which takes no more.
MAX_SEED = 2**32 - 1
#: Longer episodes are trained on at this length, since a run must see many of them end. Observations
#: hold shares of the horizon, not counts, so the model plays any length.
LONGEST_EPISODE = 2000


@dataclass(frozen=True)
class Algorithm:
    home: str
    policy: str
    #: SB3's own policy, for observation="last".
    plain_policy: str
    steps: int
    #: SB3's keywords, and `n_envs`. The learning rate is the first: it falls in a line to almost nothing.
    settings: dict[str, Any]
    #: The widths of the network that the arms share.
    net_arch: tuple[int, ...] = (32, 32)
    centres_rewards: bool = False
    #: The one observation that it reads, if it cannot read them all.
    observation: str | None = None


#: For "ppo" where nothing is shared by the arms, and for saved models of SB3's own class.
PLAIN_PPO = Algorithm(
    "stable_baselines3:PPO",
    "restless_gym.sb3.policy:ArmPolicy",
    "MlpPolicy",
    steps=4_000_000,
    settings={
        "n_envs": 256,
        "learning_rate": 2e-2,
        "n_steps": 32,
        "batch_size": 1024,
        "n_epochs": 1,
        "gae_lambda": 0.8,
    },
    centres_rewards=True,
)

ALGORITHMS = {
    "ppo": Algorithm(
        "restless_gym.sb3.guided_ppo:GuidedPPO",
        "restless_gym.sb3.policy:ArmPolicy",
        "MlpPolicy",
        steps=1_000_000,
        settings={
            "n_envs": 256,
            "learning_rate": 7e-3,
            "n_steps": 32,
            "batch_size": 512,
            "n_epochs": 1,
            "gamma": 0.98,
            "gae_lambda": 0.95,
            "ent_coef": 0.003,
            "normalize_advantage": False,
        },
    ),
    "a2c": Algorithm(
        "stable_baselines3:A2C",
        "restless_gym.sb3.policy:ArmPolicy",
        "MlpPolicy",
        steps=4_000_000,
        settings={
            "n_envs": 256,
            "learning_rate": 1e-2,
            "n_steps": 8,
            "gae_lambda": 0.8,
            "normalize_advantage": True,
            "ent_coef": 0.003,
        },
    ),
    "dqn": Algorithm(
        "stable_baselines3:DQN",
        "restless_gym.sb3.policy:ArmQPolicy",
        "MlpPolicy",
        steps=2_000_000,
        settings={
            "n_envs": 128,
            "learning_rate": 3e-3,
            "buffer_size": 400_000,
            "learning_starts": 10_000,
            "batch_size": 512,
            "train_freq": 2,
            "target_update_interval": 10_000,
            "exploration_fraction": 0.1,
            "exploration_final_eps": 0.01,
        },
    ),
    "recurrent-ppo": Algorithm(
        "sb3_contrib:RecurrentPPO",
        "restless_gym.sb3.recurrent:ArmLstmPolicy",
        "MlpLstmPolicy",
        steps=1_000_000,
        settings={
            "n_envs": 128,
            "learning_rate": 1e-2,
            "n_steps": 16,
            "batch_size": 1024,
            "n_epochs": 1,
            "gae_lambda": 0.8,
        },
    ),
    "hindsight-ppo": Algorithm(
        "restless_gym.sb3.hindsight:HindsightPPO",
        "restless_gym.sb3.hindsight:HindsightPolicy",
        "restless_gym.sb3.hindsight:HindsightPolicy",
        steps=10_000_000,
        settings={"n_envs": 256, "learning_rate": 4e-3},
        net_arch=(64, 48),
        observation="evidence",
    ),
}


def algorithm_name(given: str) -> str:
    return one_of("algorithm", str(given).lower().replace("recurrentppo", "recurrent-ppo"), ALGORITHMS)


@dataclass(frozen=True)
class Outlook:
    """How far back the agent looks, and how far ahead, unless its algorithm has a `gamma` for every id."""

    history: int = 4
    gamma: float = 0.98
    observation: str = "summary"
    #: "ppo" trains for this many times its usual steps.
    patience: int = 1


#: Ids that are not here, such as traces, get `Outlook()`.
OUTLOOKS = {
    "RestlessGP-v0": Outlook(1, 0.997),
    "RestlessGPSmooth-v0": Outlook(2, 0.98),
    "RestlessGPRough-v0": Outlook(2, 0.99),
    "RestlessMixing-v0": Outlook(1, 0.99),
    "RestlessChannel-v0": Outlook(1, 0.95),
    "RestlessAds-v0": Outlook(6, 0.95, patience=2),
    "RestlessMovingAverage-v0": Outlook(3, 0.98),
    "RestlessSticky-v0": Outlook(1, 0.9),
    "RestlessJumps-v0": Outlook(gamma=0.99, observation="evidence"),
    "RestlessMeta-v0": Outlook(gamma=0.99, observation="evidence"),
}
