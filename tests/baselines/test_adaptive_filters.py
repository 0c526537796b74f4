"""The three forecasters and the network, each against a slow and obvious second route."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from restless_baselines.adaptive.agent import Adaptive
from restless_baselines.adaptive.cycles import try_cycle
from restless_baselines.adaptive.evidence import deviance
from restless_baselines.adaptive.fitted import FILE, shipped
from restless_baselines.adaptive.joint import LEVELS, MEDIUM, MOST_STATES, forecast_joint
from restless_baselines.adaptive.jumps import HAZARDS, teach_jumps
from restless_baselines.adaptive.laws import clear_laws, forecast_laws, teach_laws
from restless_baselines.adaptive.models import MODELS, NOISE, OFFSETS, matern
from restless_baselines.adaptive.network import run_network, set_context
from restless_baselines.adaptive.phases import at_phase, whole_period
from restless_baselines.adaptive.variances import run_backwards, run_forwards
from restless_gym import Problem, sample_paths

STEPS, ARMS = 400, 4
CONSTANTS = shipped()[0]["constants"]


def shown(table):
    """The state of an agent shown a pay-off a step, with gaps of up to three hexadecimal digits."""
    arms = np.r_[0, 1, 2, 2, np.random.default_rng(0).choice(2, 380, p=[0.9, 0.1]), 2, np.zeros(15, int)]
    agent = Adaptive()
    agent.reset(Problem(ARMS, 1000), np.random.default_rng(0))
    for arm, row in zip(arms, table, strict=True):
        agent.observe(arm, row[arm])
    state = agent._state
    survey = state.mind[0]["survey"]
    survey["slack"] = 1e6  # So that no value counts as wild.
    return state, survey, state.fitted[0], state.history[:STEPS]


def gaussian_table():
    return sample_paths("RestlessGP-v0", n_arms=ARMS, length_scale=50, noise_share=0.1, horizon=STEPS)[0]


def correlations(signal, count):
    vector, found = signal.covariance, []
    for _ in range(count):
        found.append(vector[0])
        vector = signal.step @ vector
    return np.array(found)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_signals_have_the_matern_correlation(order):
    x = np.sqrt(2 * order + 1) * np.arange(2000) / 40
    expected = [1, 1 + x, 1 + x + x**2 / 3][order] * np.exp(-x)
    assert correlations(matern(order, 40), 2000) == pytest.approx(expected)
    assert matern(order, 40).persistence() == pytest.approx(expected[1:].sum())


@pytest.fixture(scope="module")
def laws():
    state, survey, fitted, pulls = shown(gaussian_table())
    bank = state.mind[0]["bank"]
    clear_laws(bank, state.arms["laws"], survey)
    for pull in pulls:
        teach_laws(bank, fitted, state.arms[pull["arm"]]["laws"], survey, pull)
    return state, bank, pulls["arm"], pulls["value"]


def law_covariance(m, arms):
    """Between the values of `arms`, played in turn, without the white noise."""
    steps = np.arange(len(arms))
    signal = correlations(MODELS[m].signal, len(arms))[np.abs(steps[:, None] - steps)]
    return (arms[:, None] == arms) * (signal + CONSTANTS[OFFSETS + m])


@pytest.mark.parametrize("m", range(0, len(MODELS), 8))
def test_the_deviance_is_that_of_the_restricted_likelihood(laws, m):
    _, bank, arms, values = laws
    matrix = law_covariance(m, arms) + CONSTANTS[NOISE + m] * np.eye(STEPS)
    both = np.c_[values, np.ones(STEPS)]
    (xx, xu), (_, uu) = both.T @ np.linalg.solve(matrix, both)
    expected = (STEPS - 1) * np.log(xx - xu**2 / uu) + np.linalg.slogdet(matrix)[1] + np.log(uu)
    assert deviance(bank["exact"], m) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("arm", range(3))
def test_the_laws_forecasts_are_conditional_means_and_variances(laws, arm):
    state, bank, arms, values = laws
    m, level, own = bank["model"], bank["level"], state.arms[arm]["laws"]
    joint = law_covariance(m, np.r_[arms, arm])
    weights = np.linalg.solve(joint[:-1, :-1] + CONSTANTS[NOISE + m] * np.eye(STEPS), joint[-1, :-1])
    mean, variance = forecast_laws(bank, state.fitted[0], own, STEPS)
    assert mean == pytest.approx(level + weights @ (values - level))
    assert variance / bank["scale"] == pytest.approx(joint[-1, -1] - weights @ joint[-1, :-1])


def test_it_recognises_the_law(laws):
    model = MODELS[laws[1]["model"]]
    assert model.family in ("exponential", "rough")
    assert 0.02 <= model.noise <= 0.5


def test_the_jump_filter_is_the_forward_algorithm():
    state, survey, _, pulls = shown(1.0 * (gaussian_table() > 0))
    grid, own = state.mind[0]["grid"], state.arms[1]["jumps"]
    own["last_pull"] = -1
    for pull in pulls[pulls["arm"] == 1]:
        teach_jumps(grid, own, survey, 1.0, pull)
    for hazard, mean in zip(HAZARDS, own["means"], strict=True):
        chances, moves = grid["prior"], (1 - hazard) * np.eye(len(grid["prior"])) + hazard * grid["prior"]
        for pull in pulls[: own["last_pull"] + 1]:
            likelihood = grid["places"] if pull["value"] else 1 - grid["places"]
            chances = chances @ moves * (likelihood if pull["arm"] == 1 else 1)
        assert mean == pytest.approx(chances @ grid["places"] / chances.sum())


@pytest.fixture(scope="module")
def joint():
    """The joint filter, with one cycle, after a pass each way."""
    state, survey, fitted, pulls = shown(gaussian_table())
    joint, gains = state.joint[0], np.empty(STEPS * MOST_STATES)
    joint["cycles"] = 1
    try_cycle(joint, 0.4)
    fit = run_forwards(joint, survey, fitted, pulls, gains)
    run_backwards(joint, survey, pulls, gains)
    return joint, fit, pulls["arm"], pulls["value"] - survey["centre"], survey["centre"]


def joint_covariance(joint, arms, drift):
    """Between the values of `arms`, played in turn, without the white noise."""
    steps, total = np.arange(len(arms)), 0
    angles = joint["phases"][0] + joint["rates"][0] * (steps - joint["pivot"])
    basis = [np.ones(len(arms))] * LEVELS + [np.cos(angles), np.sin(angles)]
    for i in range((ARMS + 1) * len(basis)):
        block, decay = i // len(basis), joint["decay"][i]
        loading = basis[i % len(basis)] * ((arms == block) | (block == ARMS))
        left = decay ** (2 * steps)
        variance = joint["initial"][i] * left + drift[i] * (np.cumsum(left) - left)
        between = variance[np.minimum.outer(steps, steps)] * decay ** np.abs(steps[:, None] - steps)
        total += np.outer(loading, loading) * between
    return total


def joint_likelihood(joint, arms, values, drift, noise):
    return multivariate_normal(cov=joint_covariance(joint, arms, drift) + np.diag(noise[arms])).logpdf(values)


def test_the_joint_filter_is_gaussian_conditioning(joint):
    joint, fit, arms, values, centre = joint
    expected = joint_likelihood(joint, arms, values, joint["drift"], joint["noise"])
    assert fit - STEPS * np.log(2 * np.pi) / 2 == pytest.approx(expected)
    for arm in (1, 3):
        matrix = joint_covariance(joint, np.r_[arms, arm], joint["drift"])
        weights = np.linalg.solve(matrix[:-1, :-1] + np.diag(joint["noise"][arms]), matrix[-1, :-1])
        mean = forecast_joint(joint, shipped()[0], arm, 0, STEPS)[0]
        assert mean == pytest.approx(centre + weights @ values)


@pytest.mark.parametrize(("name", "prefix", "i"), [("drift", "", MEDIUM), ("noise", "noise_", 1)])
def test_energy_less_freedom_is_twice_the_slope_of_the_likelihood(joint, name, prefix, i):
    joint, fit, arms, values, _ = joint
    moved = {"drift": joint["drift"].copy(), "noise": joint["noise"].copy()}
    moved[name][i] *= 1.0001
    gain = joint_likelihood(joint, arms, values, **moved) - fit + STEPS * np.log(2 * np.pi) / 2
    slope = joint[name][i] * (joint[f"{prefix}energy"][i] - joint[f"{prefix}freedom"][i]) / 2
    assert gain / 1e-4 == pytest.approx(slope, rel=0.01, abs=1e-3)


def test_the_network_is_its_stored_layers():
    room, layers = shown(gaussian_table())[0].mind[0]["room"], np.load(FILE)
    agent = Adaptive()
    agent.reset(Problem(ARMS, STEPS), np.random.default_rng(0))
    agent.play(gaussian_table(), np.arange(ARMS), np.empty(STEPS, np.int64))
    read = {"shared": agent._state.mind[0]["features"], "own": agent._state.arms[1]["features"]}
    set_context(shipped()[0]["network"], room, read["shared"])
    run_network(shipped()[0]["network"], room, read["own"])

    def layer(name, biases, *sources):
        return layers[biases] + sum(read[source] @ layers[f"{source}_to_{name}"] for source in sources)

    read["digest"] = layer("digest", "digest_biases", "shared").clip(0)
    read["wide"] = layer("wide", "wide_biases", "shared", "digest", "own").clip(0)
    read["narrow"] = layer("narrow", "narrow_biases", "wide").clip(0)
    expected = layer("outputs", "output_biases", "shared", "own", "wide", "narrow")
    assert room["outputs"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("periods", "whole"),
    [([7], 7), ([8, 12.01, 12.92], 24), ([3.5, 7, 2.333, 365], 7), ([23.5, 11.75], 0), ([150], 0), ([], 0)],
)
def test_cycles_share_a_whole_period_only_if_they_are_its_harmonics(periods, whole):
    assert whole_period(2 * np.pi / np.array(periods, float), len(periods)) == whole


def test_the_phases_count_each_arms_pulls():
    state, survey, fitted, pulls = shown(gaussian_table())
    joint = state.joint[0]
    joint["cycles"] = 1
    try_cycle(joint, 2 * np.pi / 7)
    run_forwards(joint, survey, fitted, pulls, np.empty(STEPS * MOST_STATES))
    times = pulls["time"][(pulls["arm"] == 1) & (pulls["time"] % 7 == STEPS % 7)]
    assert at_phase(joint, 1, STEPS)[:2] == ((STEPS - times[-1]) / 7, len(times))
