"""What is the same in every episode: the fitted numbers, and the tables that follow from them."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from restless_baselines.adaptive.models import TRAITS, TRANSITIONS, constants, transitions
from restless_baselines.adaptive.network import NETWORK
from restless_baselines.adaptive.records import layout
from restless_baselines.adaptive.temper import REGIMES, TEMPERS
from restless_gym import aligned_zeros

#: Written by benchmarks/fit_adaptive, which says what each number means.
FILE = Path(__file__).with_name("fitted.npz")

FITTED = layout(
    reals="blur blur_spread exact_say jump_offsets "  # laws.py and evidence.py
    "jump_size rate_jump_size "  # jumps.py
    "fast_time medium_time white offsets height wander firmness likeness "  # variances.py
    "fast_share calm loosening "  # joint.py
    "cycle_worth cycle_toll",  # cycles.py
    tempers=(REGIMES, TEMPERS),
    drifts=6,
    shocks=6,
    law_penalty=TRAITS,
    constants=constants(np.zeros(TRAITS)).shape,
    transitions=TRANSITIONS,
    network=NETWORK,
)


def pack(numbers: Mapping[str, np.ndarray]) -> np.ndarray:
    """The numbers and the network's layers, by name, as an array of one record."""
    fitted = aligned_zeros((1,), FITTED)
    for name, value in numbers.items():
        (fitted["network"] if name in (NETWORK.names or ()) else fitted)[name] = value
    fitted["constants"], fitted["transitions"] = constants(numbers["law_penalty"]), transitions()
    return fitted


@cache
def shipped() -> np.ndarray:
    with np.load(FILE, allow_pickle=False) as stored:
        return pack(stored)
