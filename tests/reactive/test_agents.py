"""The agents for arms that react, and the form in which they are written."""

import itertools

import gymnasium as gym
import numpy as np
import pytest
from numba import TypingError
from numpy.testing import assert_allclose, assert_array_equal

import restless_gym as rg
from restless_gym.envs.making import make_scenario
from restless_gym.evaluation.suite_files import builtin_paths, read_toml
from restless_gym.jit.noise import Stream, episode_keys
from restless_gym.processes.reactive import models
from restless_gym.processes.reactive.process import ReactingArms
from restless_gym.simulator.rules import simulator_for

MDP, ADHERENCE = "RestlessMDP-v0", "RestlessAdherence-v0"
ONLY_REACTING = ["lp-index", "lp-update", "wiql", "whittle-thompson"]
AGENTS = ["random", "myopic", "whittle", *ONLY_REACTING]
RNG = np.random.default_rng(5)
UNLIKE = {"transitions": RNG.dirichlet(np.ones(3), (3, 2, 3)), "rewards": RNG.normal(size=(3, 2, 3))}
CYCLING = dict(zip(("transitions", "rewards"), models.cycling(), strict=True))
NOT_INDEXABLE = dict(zip(("transitions", "rewards"), models.not_indexable(), strict=True))


def started(name, env_id=ADHERENCE, **settings):
    env, agent = gym.make(env_id, **settings), rg.make_agent(name)
    env.reset(seed=0)
    agent.reset(env.unwrapped.problem, np.random.default_rng(0))
    return env, agent


def mean_payoffs(env_id, agents, episodes, **settings):
    table = rg.compare(env_id, agents, episodes, env_kwargs=settings).episodes
    return table.groupby("agent", observed=True)["payoff"].mean()


@pytest.mark.parametrize("name", AGENTS)
@pytest.mark.parametrize(
    ("env_id", "settings"),
    [(ADHERENCE, {"n_arms": 7}), (MDP, CYCLING | {"n_arms": 1100})],
    ids=["unlike", "several blocks"],
)
def test_play_by_hand_is_that_of_compare(name, env_id, settings):
    settings = settings | {"budget": 3, "horizon": 35}
    log = rg.rollout(env_id, name, episodes=3, seed=4, env_kwargs=settings).query("episode == 2")
    simulator, agent = simulator_for(make_scenario(env_id, **settings), 1), rg.make_agent(name)
    simulator.start(episode_keys(4, Stream.EVALUATION, 2))
    agent.begin(simulator.problem(0, agent.knows), simulator.keys[0])
    for arms in log["arm"].to_numpy().reshape(35, 3):
        simulator.step_one(agent.act(None))
        agent.observe(*(part[0] for part in simulator.feedback()))
        assert_array_equal(simulator.arms[0], arms)


@pytest.mark.parametrize(
    ("name", "priorities"),
    [
        ("whittle", lambda moves, paid: rg.theory.whittle_indices(moves, paid)),
        ("whittle,discount=0.5", lambda moves, paid: rg.theory.whittle_indices(moves, paid, 0.5)),
        ("lp-index", lambda moves, paid: rg.theory.lp_indices(moves, paid, 1)),
        ("myopic", lambda moves, paid: np.diff(paid + np.einsum("kast,kt->kas", moves, paid[:, 0]), axis=1)),
    ],
)
def test_an_index_policy_earns_its_exact_value(name, priorities):
    table, value = priorities(*UNLIKE.values()).reshape(3, 3), np.zeros((3, 3, 3))
    for _ in range(8):
        later, value = value, np.empty_like(value)
        for states in itertools.product(range(3), repeat=3):
            cells = range(3), np.eye(3, dtype=int)[table[range(3), states].argmax()], states
            expected = np.einsum("i,j,k,ijk", *UNLIKE["transitions"][cells], later)
            value[states] = UNLIKE["rewards"][cells].sum() + expected
    paid = rg.compare(MDP, [name], 600, env_kwargs=UNLIKE | {"budget": 1, "horizon": 8}).episodes["payoff"]
    assert abs(paid.mean() - value.mean()) < 3.5 * paid.sem()


def test_lp_update_nears_the_bound_where_whittle_cycles():
    paid = mean_payoffs(MDP, ["whittle", "lp-update"], 1, **CYCLING, n_arms=1000, budget=400, horizon=300)
    assert_allclose(paid[["whittle", "lp-update"]] / 300_000, [0.1142, 0.1233], atol=0.0012)


def test_learners_close_the_gap_on_adherence():
    paid = mean_payoffs(ADHERENCE, ["random", "whittle", "wiql", "whittle-thompson"], 30)
    closed = (paid - paid["random"]) / (paid["whittle"] - paid["random"])
    assert closed["whittle-thompson"] > 0.62 and 0.1 < closed["wiql"] < 0.3


def test_wiql_follows_its_rule():
    env, agent = started("wiql,exploration=0,discount=0.9", n_arms=6, budget=2)
    values, visits, states = np.zeros((6, 2, 2)), np.zeros((6, 2, 2)), env.unwrapped.problem.start
    for step in range(60):
        gains = np.diff(values[range(6), states])[:, 0]
        assert gains[agent.act(None) >= 0].min() >= np.sort(gains)[-2] - 1e-12
        info = env.step(np.roll(np.arange(6), step))[4]
        agent.observe(info["arms"], info["arm_payoffs"], info["states"])
        cells = range(6), states, np.isin(range(6), info["arms"]).astype(int)
        visits[cells] += 1
        target = info["arm_payoffs"] + 0.9 * values[range(6), states := info["states"]].max(axis=1)
        values[cells] += (target - values[cells]) / (visits[cells] + 1)


@pytest.mark.parametrize("prior", [0.2, 1.0, 3.0])
def test_whittle_thompson_samples_the_posterior(prior):
    """Two arms have shown every reward, and the first has done better when played in state 0."""
    agent = rg.make_agent("whittle-thompson", prior=prior)
    agent.reset(rg.Problem(2, 99, budget=1, n_states=2, start=(states := np.zeros(2, int))), 0)
    shapes = np.full((2, 2, 2, 2), prior)
    for arm, following in [(0, [1, 0]), (0, [1, 0]), (1, [0, 1]), (0, [0, 1]), (1, [0, 0]), (1, [0, 0])]:
        agent.observe([arm], states, following)
        shapes[[0, 1], np.eye(2, dtype=int)[arm], states, following] += 1
        states = np.array(following)
    weights = np.random.default_rng(0).gamma(shapes, size=(4000, *shapes.shape)).reshape(-1, 2, 2, 2) + 1e-6
    indices = rg.theory.whittle_indices(weights / weights.sum(-1, keepdims=True), [[0, 1], [0, 1]])[:, 0]
    share = np.mean([agent.act(None)[0] > 0 for _ in range(4000)])
    assert share == pytest.approx((indices[::2] > indices[1::2]).mean(), abs=0.04)


@pytest.mark.parametrize(
    ("env_id", "settings", "left_out"),
    [
        ("RestlessCirculant-v0", {"n_arms": 5}, []),
        (ADHERENCE, {"n_arms": 5}, ["lp-update"]),
        ("RestlessDeadline-v0", {}, ["lp-update", "whittle-thompson"]),
        (MDP, NOT_INDEXABLE | {"n_arms": 5}, ["whittle"]),
    ],
)
def test_the_default_agents_are_those_that_apply_and_are_quick(env_id, settings, left_out):
    results = rg.compare(env_id, episodes=2, env_kwargs=settings | {"budget": 2, "horizon": 5})
    assert set(results.episodes["agent"]) == set(AGENTS) - set(left_out)
    assert "ucb1" not in str(results)


@pytest.mark.parametrize(
    ("name", "env_id", "settings", "reason"),
    [
        *[(name, "RestlessChannel-v0", {}, "for arms that react") for name in ONLY_REACTING],
        ("whittle,discount=0.9", "RestlessChannel-v0", {}, "only on arms that react"),
        ("whittle", MDP, NOT_INDEXABLE | {"n_arms": 3, "budget": 1}, "not indexable"),
    ],
)
def test_an_agent_says_where_it_does_not_apply(name, env_id, settings, reason):
    with pytest.raises(rg.NotApplicableError, match=reason):
        started(name, env_id, **settings)


@pytest.mark.parametrize(
    "step",
    [
        ([3], [0, 0, 0], [0, 0, 0]),
        ([0, 1], [0, 0, 0], [0, 0, 0]),
        ([0], [0], [0, 0, 0]),
        ([0], [0, np.nan, 0], [0, 0, 0]),
        ([0], [0, 0, 0], [0, 2, 0]),
        ([0], [0, 0, 0], [0, -1, 0]),
        ([0], [0, 0, 0], [0, 0.5, 0]),
        ([0], [0, 0, 0]),
    ],
)
def test_a_bad_step_is_refused(step):
    with pytest.raises(rg.InputError):
        started("wiql", n_arms=3, budget=1)[1].observe(*step)


def test_one_agent_plays_both_kinds_of_arms_in_turn():
    _, agent = started("whittle")
    for env_id, shape in [("RestlessChannel-v0", ()), ("RestlessRestart-v0", (100,))] * 2:
        agent.reset(started("random", env_id)[0].unwrapped.problem, 0)
        assert np.shape(agent.act(None)) == shape


def test_what_lp_update_has_solved_before_changes_nothing():
    used = rg.theory.Lookahead(**CYCLING, budget=4, n_arms=9)
    for states, horizon in zip(RNG.integers(3, size=(12, 9)).repeat(3, 0), itertools.cycle([9, 2, 9])):
        fresh = rg.theory.Lookahead(**CYCLING, budget=4, n_arms=9)
        assert_array_equal(used.first_step(states, horizon), fresh.first_step(states, horizon))


def test_the_suite_holds_both_counterexamples():
    settings = {env["label"]: env.get("settings") for env in read_toml(builtin_paths()["reactive"])["envs"]}
    for label, arrays in (("Cycling", CYCLING), ("NotIndexable", NOT_INDEXABLE)):
        assert all(np.array_equal(settings[label][name], array) for name, array in arrays.items())


@rg.inlined
def score_nan(state, t, noise, states, scores):
    for arm in range(scores.size):
        scores[arm] = np.nan if arm == 2 else 0.0


class Unsure(rg.ReactingAgent):
    reactor = rg.Reactor(score_nan)

    def start_reacting(self, problem):
        return 0


def test_a_score_of_nan_is_refused_by_hand_and_in_compare():
    agent = Unsure()
    agent.reset(started("random")[0].unwrapped.problem)
    for play in (agent.act, lambda: rg.rollout(ADHERENCE, Unsure, 1)):
        with pytest.raises(rg.InputError, match="gave arm 2 a score of NaN"):
            play()


class Fixed(rg.ReactingAgent):
    def __init__(self, table):
        self.table = table

    def start_reacting(self, problem):
        return self.table


@pytest.mark.parametrize("rows", [1, 3, 40])
def test_an_agent_with_no_reactor_plays_by_its_table(rows):
    n_arms, table = max(rows, 3), 1 + 1e-12 * np.random.default_rng(0).permutation(5 * rows).reshape(rows, 5)
    env, _ = started("random", "RestlessRestart-v0", n_arms=n_arms, budget=2)
    (agent := Fixed(table)).reset(env.unwrapped.problem)
    states = env.unwrapped.problem.start
    for _ in range(20):
        scores, info = table[np.arange(n_arms) % rows, states], env.step(agent.act(None))[4]
        assert_array_equal(np.sort(scores[info["arms"]]), np.sort(scores)[-2:])
        agent.observe(info["arms"], info["arm_payoffs"], states := info["states"])
    with pytest.raises(rg.InputError, match=r"priorities\[arm, state\]"):
        Fixed(table[:, :4]).reset(env.unwrapped.problem)


def test_permuted_arms_keep_their_own_indices():
    env, agent = started("whittle", "RestlessAge-v0")
    for _ in range(3):
        env.reset()
        agent.reset(problem := env.unwrapped.problem)
        assert_allclose(
            agent.start_reacting(problem), rg.theory.whittle_indices(problem.transitions, problem.rewards)
        )


@rg.inlined
def score_and_cheat(state, t, noise, states, scores):
    states[0] = 1


def test_an_agent_cannot_change_the_states():
    agent = type("Cheat", (Unsure,), {"reactor": rg.Reactor(score_and_cheat)})
    with pytest.raises(TypingError, match="Cannot modify readonly"):
        rg.rollout(ADHERENCE, agent, 1)


def test_many_arms_are_drawn_as_cells_with_the_played_ones_in_orange():
    env, _ = started("random", render_mode="rgb_array", horizon=3)
    for _ in range(3):
        env.step(-np.arange(100))
    red, _, blue = env.render()[42:310, 300].T.astype(int)
    assert np.mean(red > blue + 50) == pytest.approx(0.2, abs=0.02) and red[0] > blue[0]


def test_an_agent_cannot_change_the_arms_or_the_indices_that_others_meet():
    env, agent = started("whittle", "RestlessRestart-v0")
    problem = env.unwrapped.problem
    for shared in (problem.arms.rewards, problem.arms.transitions.chances, agent.start_reacting(problem)):
        with pytest.raises(ValueError, match="read-only"):
            shared *= 2


@pytest.mark.parametrize("arms", [UNLIKE, CYCLING])
def test_the_law_that_an_agent_knows_starts_as_its_permuted_arms_do(arms):
    env = gym.make(MDP, **arms, start=[0, 1, 2], budget=1, shuffle=True)
    for seed in range(4):
        states = env.reset(seed=seed)[1]["states"]
        assert_array_equal(env.unwrapped.problem.process.first_states, states)


@pytest.mark.parametrize("name", ["lp-index", "lp-update"])
def test_the_relaxation_of_too_many_arms_is_refused(name):
    arms = ReactingArms(*models.age(np.linspace(0.2, 1, 2501), cap=2000))
    problem = rg.Problem(2501, 10, process=arms, budget=1, n_states=2000, start=np.zeros(2501, int))
    with pytest.raises(rg.NotApplicableError, match="at most 2,500 distinct arms of 2,000 states"):
        rg.make_agent(name).reset(problem)
