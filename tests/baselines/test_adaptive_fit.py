"""The command that fits `adaptive` still fits the agent that is shipped."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import torch

from restless_baselines.adaptive.fitted import FILE, pack
from restless_baselines.adaptive.network import ROOM, run_network, set_context
from restless_gym import aligned_zeros

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    monkeypatch.syspath_prepend(BENCHMARKS / "fit_adaptive")
    return import_module


def test_the_agent_computes_what_was_trained(part):
    shipped, blend = dict(np.load(FILE)), part("blend").Blend()
    blend.keep(notes := part("trials").study((0, 1), shipped, part("priors").START, {}).notes)
    before = blend.losses(notes).sum()
    blend.learn(np.random.default_rng(0), 1e-3)
    assert blend.losses(notes).sum() < before

    room, network = aligned_zeros((1,), ROOM)[0], pack(shipped | blend.layers())[0]["network"]
    shared, own = notes[-1]["shared"], notes[-1]["own"][0]
    set_context(network, room, shared)
    run_network(network, room, own)
    expected = blend(torch.tensor(np.r_[shared, own])[None, None]).detach().numpy().ravel()
    assert room["outputs"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("lead_ends", "bar_falls", "soon", "late"),
    [(99, 99, 2 * 3, 2 * 40 / 8), (3, 99, 2 * 2, 2 * 2 / 8), (0, 99, 0, 0), (99, 6, 2 * 3, 2 * 5 / 8)],
)
def test_a_look_gains_the_lead_until_it_ends_or_would_be_found(part, lead_ends, bar_falls, soon, late):
    # Arm 1 has rested for three steps, is believed to be 1 behind, and is in truth 2 ahead.
    steps, means = np.zeros(99, part("recorder").STEP), np.tile([0.0, 2.0], (99, 1))
    steps["arm"], steps["second"], steps["age"], steps["believed"], steps["worth"] = 1, 1, 3, -1, 1
    steps["first"][bar_falls:], means[lead_ends:, 1] = -1, -1
    assert part("hindsight").gains_of_look(steps, means, 0) == pytest.approx((soon, late))
