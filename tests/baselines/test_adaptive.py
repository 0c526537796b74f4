import numpy as np
import pytest

import restless_gym as rg
from restless_baselines.adaptive.agent import Adaptive

TIME = np.arange(3000)[:, None]


def play(table, horizon=None, payoff_range=None, budget=None, agent=None):
    """The agent after playing, and its choices."""
    steps, arms = table.shape
    agent, played = agent or Adaptive(), np.empty((steps, budget) if budget else steps, np.int64)
    agent.reset(rg.Problem(arms, horizon or steps, payoff_range, budget=budget), np.random.default_rng(0))
    agent.play(np.ascontiguousarray(table, float), np.arange(arms), played)
    return agent, played


def choices(table, *arguments, **keywords):
    agent, played = play(table, *arguments, **keywords)
    assert np.isfinite(agent._state.slate).all()
    return played


def regret(tables, means, start=0, **keywords):
    """Per step, over the steps from `start`, against the best mean."""
    means = np.broadcast_to(means, tables.shape)
    played = np.array([play(table, **keywords)[1] for table in tables]).reshape(*tables.shape[:2], -1)
    best = np.sort(means)[..., -played.shape[2] :]
    return (best - np.take_along_axis(means, played, axis=2))[:, start:].sum(axis=2).mean()


def noise(size, *shape):
    return size * np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize(
    ("name", "memory", "width", "factor"),
    [
        ("GP", 64, 0.15, 1.5),
        ("GPSmooth", 16, 0.06, 1.35),
        ("Channel", 512, 1.5, 1.3),
        ("Ads", 128, 0.45, 1.05),
    ],
)
def test_it_beats_a_discounted_ucb_set_for_the_env(name, memory, width, factor):
    agents = [f"d-ucb,memory={memory},width={width}", "adaptive"]
    episodes = rg.compare(f"Restless{name}-v0", agents, episodes=60, seed=5, progress=False).episodes
    peer, ours = episodes.groupby("agent", observed=True)["regret_hindsight"].mean()[agents]
    assert peer > factor * ours


def test_it_beats_discounted_ucbs_under_a_budget():
    tables = rg.sample_paths("RestlessGP-v0", episodes=6, n_arms=14)
    peers = [rg.make_agent("d-ucb", memory=m, width=w) for m in (16, 32, 64) for w in (0.05, 0.1, 0.2)]
    assert min(regret(tables, tables, budget=4, agent=peer) for peer in peers) > 1.3 * regret(
        tables, tables, budget=4
    )


def test_it_nears_the_best_possible_pay_off_on_chains_that_alternate():
    tables = rg.sample_paths("RestlessChannel-v0", episodes=100, means=[0.5, 0.5], autocorrelation=-0.8)
    paid = np.mean([table[np.arange(len(table)), choices(table, payoff_range=(0, 1))] for table in tables])
    # On two equal chains of mean w, the best policy that knows them earns w + |autocorrelation| w (1 - w).
    assert paid == pytest.approx(0.5 + 0.8 * 0.25, abs=0.01)


def test_it_soon_finds_that_the_worst_arm_has_become_the_best():
    means = np.where(TIME < 1000, [1, 0, -1], [1, 0, 2])
    # Never finding out would cost 0.67 a step.
    assert regret(means + noise(0.5, 12, 3000, 3), means) < 0.08


@pytest.mark.parametrize(("row", "outlier"), [(3, 1000), (500, 30), (500, -1e9)])
def test_an_outlier_is_soon_forgotten(row, outlier):
    clean = rg.sample_paths("RestlessGP-v0", episodes=12)
    spoilt = clean.copy()
    spoilt[:, row] += outlier
    assert regret(spoilt, clean, start=600) < 1.3 * regret(clean, clean, start=600)


def test_taking_logarithms_first_gains_little():
    logs = 5 * rg.sample_paths("RestlessGP-v0", episodes=80, length_scale=300, noise_share=0.1)
    logs /= logs.std()
    assert regret(np.exp(logs), np.exp(logs)) < 1.1 * regret(logs, np.exp(logs))


def test_rare_large_pay_offs_among_zeros_are_not_outliers():
    rng = np.random.default_rng(0)
    tables = (rng.random((4, 6000, 2)) < 0.05) * rng.gamma(4, [1, 3], (4, 6000, 2))
    assert regret(tables, [0, 1], start=3000) < 0.15


@pytest.mark.parametrize("period", [2, 7, 23.6, 150])
def test_it_finds_a_cycle_and_follows_each_arms_phase(period):
    means = np.cos(2 * np.pi * TIME / period + [0.3, 1.5, 3, 5])
    agent, played = play(means + noise(0.3, 3000, 4))
    joint = agent._state.joint[0]
    assert np.abs(2 * np.pi / joint["rates"][: joint["cycles"]] / period - 1).min() < 0.01
    # Uniform play would cost over 0.85.
    assert np.mean((means.max(axis=1) - means[TIME[:, 0], played])[1500:]) < 0.06


def test_it_sees_through_a_factor_that_all_arms_share():
    common = np.cumsum(noise(0.2, 6, 3000, 1), axis=1)
    own = np.linspace(0, 2, 5)
    assert regret(common + own + noise(0.1, 6, 3000, 5), own) < 0.05


def test_it_looks_again_at_prices_that_were_left_behind():
    prices = np.exp(TIME * np.array([4, 7, 5]) * 1e-4 + np.cumsum(noise(0.002, 4, 3000, 3), axis=1)) * [
        1.5,
        1,
        1,
    ]
    assert regret(prices, prices, start=2000) < 0.05


@pytest.mark.parametrize(("shift", "scale"), [(1000, 1), (-3, 0.01), (0, 1e-200), (-1e92, 1e90)])
@pytest.mark.parametrize("name", ["GP", "GPSmooth", "Channel"])
def test_shifting_and_scaling_change_no_choice(name, shift, scale):
    for table in rg.sample_paths(f"Restless{name}-v0", episodes=2):
        for payoffs in (table, np.exp(3 * table)):
            assert np.array_equal(choices(shift + scale * payoffs), choices(payoffs))


@pytest.mark.parametrize("start", [[0, 0, 0], [1, 0.5, 0]], ids=["equal", "unequal"])
def test_a_long_constant_start_does_not_stop_it_exploring(start):
    later = np.random.default_rng(1).normal([1, 0.5, 2], [0, 0.3, 0.3], (10_000, 3))
    played = choices(np.vstack([np.tile(start, (20_000, 1)), later]))
    assert np.mean(played[-5000:] == 2) > 0.95


@pytest.mark.parametrize("scale", [1, 1e-4, 1e4])
def test_it_follows_a_change_of_law(scale):
    still = scale * np.random.default_rng(2).normal(np.linspace(0, 1, 5), 0.1, (10_000, 5))
    moving = rg.sample_paths("RestlessGP-v0", length_scale=300, horizon=25_000)[0]
    steps = np.arange(15_000, 25_000)
    late, fresh = choices(np.vstack([still, moving]))[-len(steps) :], choices(moving)[steps]
    best = moving[steps].max(axis=1)
    assert np.mean(best - moving[steps, late]) < 1.3 * np.mean(best - moving[steps, fresh])


@pytest.mark.parametrize(("arms", "budget"), [(1, None), (2, None), (3, 3), (1000, None), (1000, 999)])
def test_extreme_pay_offs_leave_it_finite(arms, budget):
    rng, steps = np.random.default_rng(3), 40 if budget == 999 else 3000
    choices(rng.choice([-1e100, 1e100, 0, 1e-300], (steps, arms)), budget=budget)
    choices(np.vstack([rng.normal(0, 1e-300, (10, arms)), rng.normal(0, 1e99, (steps, arms))]), budget=budget)
    choices(TIME[:steps] ** 2 * np.ones(arms), budget=budget)


def test_it_keeps_learning_past_its_horizon():
    tables = rg.sample_paths("RestlessGP-v0", length_scale=200, horizon=10_000)
    assert regret(tables, tables, horizon=50) < 1.2 * regret(tables, tables)


def test_arms_that_seldom_change_leave_the_joint_filter_finite():
    # Its variances shrink to nothing while pay-offs tie, and then a jump is far larger than they allow.
    for table in rg.sample_paths("RestlessChannel-v0", 60, n_arms=7, autocorrelation=0.998, horizon=1000):
        joint = play(table)[0]._state.joint[0]
        variances = np.linalg.eigvalsh(joint["covariance"][: joint["states"], : joint["states"]])
        assert variances.min() > -1e-12 * variances.max()


def test_among_very_many_chains_it_stays_with_one_that_pays():
    tables = rg.sample_paths("RestlessChannel-v0", episodes=3, means=[0.4] * 1000)
    # Trying a new arm at every step would cost 0.6.
    assert regret(tables, tables) < 0.2


def test_it_keeps_to_a_steady_leader_among_arms_with_spikes_and_a_daily_cycle():
    rng = np.random.default_rng(4)
    daily = 0.3 * np.sin(2 * np.pi * TIME[:1500] / 24) + noise(0.15, 6, 1500, 1)
    means = np.exp(daily + np.log([0.35, 0.95, 0.55]))
    tables = means * np.exp(rng.normal(0, 0.25, means.shape)) + 8 * (rng.random(means.shape) < 0.003)
    # Uniform play would cost 0.35.
    assert regret(tables, means, start=1000) < 0.015


def test_it_looks_again_at_an_arm_that_it_saw_once_far_below_a_quiet_leader():
    walks = np.cumsum(noise(1, 8, 3000, 3), axis=1) * [0.002, 0.002, 0.02]
    means = walks + np.where(TIME < 60, [0, -0.5, -4], [0, -0.5, 3])
    # Never looking again would cost 3 a step.
    assert regret(means + noise(0.02, 3000, 3), means) < 0.5


def test_it_recovers_a_cycle_after_rows_are_left_out():
    means = np.cos(2 * np.pi * (TIME + 9 * (TIME >= 2000)) / 24 + [0, 2, 4])
    # Keeping to the old phases would cost over 1.
    assert regret(means + noise(0.2, 4, 3000, 3), means, start=2100) < 0.1


def test_it_follows_each_arms_own_rush_hour():
    hours = (TIME - [8, 17] + 12) % 24 - 12
    means = 30 * np.exp(np.sin(2 * np.pi * (TIME - 6) / 24) + 1.2 * np.exp(-(hours**2) / 2))
    tables = np.random.default_rng(5).poisson(means * np.exp(noise(0.3, 4, 125, 1).repeat(24, axis=1)))
    # Either fixed arm would cost over 8.
    assert regret(tables, means, start=1000) < 1


def test_smooth_gaussian_paths_are_not_taken_for_skewed_ones():
    for table in rg.sample_paths("RestlessGPSmooth-v0", 60, horizon=400):
        assert play(table[:, :1])[0]._state.mind[0]["survey"]["bend"] == 0
