"""Arms that react, in every face."""

import hashlib
import json
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from numpy.testing import assert_allclose, assert_array_equal

import restless_gym as rg
from restless_gym.processes.reactive import models
from tests.core.envs_under_test import REACTING_IDS

MDP = "RestlessMDP-v0"
RNG = np.random.default_rng(5)
UNLIKE = {
    "transitions": RNG.dirichlet(np.ones(3), (4, 2, 3)),
    "rewards": RNG.normal(size=(4, 2, 3)),
    "budget": 2,
}
CASES = [(env_id, UNLIKE if env_id == MDP else {"n_arms": 6, "budget": 2}) for env_id in REACTING_IDS]
every_id = pytest.mark.parametrize(("env_id", "settings"), CASES, ids=REACTING_IDS)
by_priority = pytest.mark.parametrize(
    ("env_id", "settings"), [*CASES, ("RestlessGP-v0", {"budget": 2})], ids=[*REACTING_IDS, "budget"]
)


class Guessing(rg.BatchAgent):
    def reset(self, problems, rngs):
        self.shape = len(problems), problems[0].n_arms

    def act(self, obs):
        return np.zeros(self.shape)


@pytest.mark.parametrize(
    ("name", "arms", "budget", "horizon"),
    [
        ("Adherence", 100, 20, 100),
        ("Collapsing", 50, 5, 180),
        ("Restart", 100, 20, 500),
        ("Circulant", 100, 20, 500),
        ("Deadline", 10, 1, 300),
        ("Age", 10, 1, 500),
    ],
)
def test_an_id_and_a_seed_keep_their_defaults_and_payoffs(name, arms, budget, horizon):
    env = gym.make(f"Restless{name}-v0")
    env.reset(seed=0)
    problem = env.unwrapped.problem
    assert (problem.n_arms, problem.budget, problem.horizon) == (arms, budget, horizon)
    steps = [env.step(np.roll(np.arange(arms) // 3, step)) for step in range(60)]
    states = hashlib.sha256(np.array([step[4]["states"] for step in steps], "<i8").tobytes()).hexdigest()[:16]
    golden = json.loads(Path(__file__).with_name("golden.json").read_text())[name]
    assert [states, sum(step[1] for step in steps)] == [golden[0], pytest.approx(golden[1], rel=1e-12)]


@every_id
def test_it_passes_gymnasiums_checker(env_id, settings):
    check_env(gym.make(env_id, horizon=8, **settings).unwrapped)


TWO_STATES = {"transitions": RNG.dirichlet(np.ones(2), (37, 2, 2)), "rewards": RNG.normal(size=(37, 2, 2))}
CYCLING = dict(zip(("transitions", "rewards"), models.cycling(), strict=True))


@pytest.mark.parametrize(
    ("env_id", "settings"),
    [
        *CASES,
        (MDP, TWO_STATES | {"budget": 9, "shuffle": False}),
        (MDP, CYCLING | {"n_arms": 70, "budget": 9}),
    ],
    ids=[*REACTING_IDS, "in order", "alike"],
)
def test_moves_and_payoffs_follow_the_problems_arrays(env_id, settings):
    env = gym.make(env_id, **{"horizon": 3000, "shuffle": True} | settings)
    seen, info = env.reset(seed=1)
    problem, rng = env.unwrapped.problem, np.random.default_rng(0)
    every, surprise, variance = np.arange(problem.n_arms), 0, 0
    assert_array_equal(problem.start, info["states"])
    for _ in range(3000):
        before = info["states"]
        seen, reward, *_, info = env.step(rng.random(problem.n_arms))
        played = np.isin(every, info["arms"]).astype(int)
        assert_array_equal(info["arm_payoffs"], problem.rewards[every, played, before])
        assert reward == pytest.approx(info["arm_payoffs"].sum()) and seen in env.observation_space
        chances = problem.transitions[every, played, before]
        assert (chances[every, info["states"]] > 0).all()
        # Each arm's next state, less its expectation, is a martingale difference.
        mean = chances @ np.arange(problem.n_states)
        surprise += info["states"] - mean
        variance += chances @ np.arange(problem.n_states) ** 2 - mean**2
    assert (np.abs(surprise) <= 4.5 * np.sqrt(variance + 1e-9)).all()


@pytest.mark.parametrize(
    ("n_arms", "n", "paid_alike"), [(3, 2, True), (150, 2, False), (21, 3, True), (17, 8, False)]
)
def test_an_arms_observation_is_its_state_and_its_past(n_arms, n, paid_alike):
    rng, every = np.random.default_rng(0), np.arange(n_arms)
    arms = {
        "transitions": rng.dirichlet(np.ones(n), (n_arms, 2, n)),
        "rewards": rng.normal(size=(n_arms, 2, n)),
    }
    arms["rewards"] = rewards = arms["rewards"][0] if paid_alike else arms["rewards"]
    env = gym.make(MDP, **arms, budget=2, horizon=50)
    (seen, info), (visits, rises) = env.reset(seed=0), np.zeros((2, n_arms, 2, n))
    for step in range(40):
        past = np.stack([(rises + 1) / (visits + 2), 2 / (visits + 2)], axis=-1).reshape(n_arms, -1)
        paid = (info["arm_payoffs"] - rewards.min()) / np.ptp(rewards) * (step > 0)
        wanted = np.column_stack([np.eye(n)[info["states"]], paid, np.full(n_arms, 1 - step / 50), past])
        assert_allclose(seen.reshape(n_arms, -1), wanted, atol=1e-6)
        before = info["states"]
        seen, *_, info = env.step(rng.random(n_arms))
        place = every, np.isin(every, info["arms"]).astype(int), before
        visits[place] += 1
        rises[place] += info["states"] / (n - 1)


@pytest.mark.parametrize("env_id", ["RestlessAdherence-v0", "RestlessRestart-v0", "RestlessGP-v0"])
def test_many_sub_environments_play_as_they_would_alone(env_id):
    settings = {"n_arms": 70, "budget": 9, "horizon": 3}
    native, synced = gym.make_vec(env_id, 35, **settings), gym.make_vec(env_id, 35, "sync", **settings)
    assert data_equivalence(native.reset(seed=2), synced.reset(seed=2), exact=True)
    for digits in (0, 1, 2, 9, 0, 9):
        actions = np.random.default_rng(digits).normal(size=(35, 70)).round(digits).astype(np.float32)
        assert data_equivalence(native.step(actions), synced.step(actions), exact=True)


@by_priority
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_native_vector_env_is_gymnasiums_own_batch_of_single_envs(env_id, settings, mode):
    settings = settings | {"horizon": 5}
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **settings)
    synced = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **settings)
    native, synced = rg.VectorRegretWrapper(native), rg.VectorRegretWrapper(synced)
    assert data_equivalence(native.reset(seed=2), synced.reset(seed=2), exact=True)
    for step, actions in enumerate(
        np.random.default_rng(0).integers(2, size=(13, *native.action_space.shape))
    ):
        native = pickle.loads(pickle.dumps(native)) if step == 3 else native
        assert data_equivalence(native.step(actions), synced.step(actions), exact=True)


@by_priority
def test_the_sb3_face_replays_compares_episodes(env_id, settings):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    from restless_gym.sb3 import make_vec_env

    settings = settings | {"horizon": 7}
    checker.check_env(gym.make(env_id, **settings).unwrapped)
    envs = make_vec_env(env_id, 2, seed=4, **settings)
    envs.set_options([{"eval_episode": 0}, {"eval_episode": 1}])
    envs.reset()
    infos = [envs.step(np.zeros((2, *envs.action_space.shape)))[3] for _ in range(7)]
    results = rg.compare(env_id, [Guessing()], 2, 4, env_kwargs=settings)
    headline = results.info.envs[0].headline
    assert_allclose([info[headline] for info in infos[-1]], results.episodes[headline])
    steps = rg.rollout(env_id, Guessing(), 2, 4, settings).query("episode == 1")
    assert_array_equal(np.ravel([info[1]["arms"] for info in infos]), steps["arm"])
    total = steps["payoff"].sum() + np.sum(steps.get("resting_payoff", 0))
    assert total == pytest.approx(results.episodes["payoff"][1])


def test_regret_is_the_bound_spread_over_the_steps_less_the_payoff():
    env = gym.make(MDP, horizon=20, **UNLIKE)
    start = env.reset(seed=0)[1]["states"]
    paid = env.step([1, 0, 1, 0])[1]
    _, reward, *_, info = rg.RegretWrapper(env).step([1, 0, 1, 0])
    bound = rg.theory.lagrangian_bound(**UNLIKE, horizon=20, start=start)
    assert info["regret_bound"] == pytest.approx(bound * 2 / 20 - paid - reward)
    twin = gym.make(MDP, horizon=20, reward="regret", **UNLIKE)
    twin.reset(seed=0)
    assert twin.step([1, 0, 1, 0])[1] == pytest.approx(paid - bound / 20)


@every_id
def test_uniform_play_scores_zero(env_id, settings):
    (row,) = (
        rg.compare(env_id, [Guessing()], 300, env_kwargs=settings | {"horizon": 12}).summary().itertuples()
    )
    assert abs(row.score) < 1.7 * (row.score_high - row.score) and row.regret_bound_low > 0


def test_the_best_policy_of_a_tiny_problem_earns_the_exact_value():
    arms, start, horizon = UNLIKE | {"budget": 1}, [0, 2, 1, 1], 6
    moves, rewards = arms["transitions"], arms["rewards"]
    value, plans = np.zeros((3,) * 4), []
    for _ in range(horizon):
        options = []
        for actions in np.eye(4, dtype=int):
            later = np.einsum("ai,bj,ck,dl,ijkl->abcd", *moves[range(4), actions], value)
            options.append(later + sum(np.ix_(*rewards[range(4), actions])))
        value, plans = np.max(options, axis=0), [np.argmax(options, axis=0), *plans]

    class Planner(rg.BatchAgent):
        def reset(self, problems, rngs):
            self.states, self.time = np.array([problem.start for problem in problems]), 0

        def act(self, obs):
            return np.eye(4)[plans[self.time][tuple(self.states.T)]]

        def observe(self, arms, arm_payoffs, states):
            self.states, self.time = states, self.time + 1

    paid = rg.compare(MDP, [Planner()], 4000, env_kwargs=arms | {"start": start, "horizon": horizon}).episodes
    exact = rg.theory.optimal_value(**arms, horizon=horizon, start=start)
    assert exact == pytest.approx(value[tuple(start)])
    assert abs(paid["payoff"].mean() - exact) < 3.5 * paid["payoff"].sem()
    assert paid["payoff"].mean() + paid["regret_bound"].mean() >= exact


@by_priority
def test_it_is_drawn_and_described(env_id, settings):
    for mode in ("ansi", "rgb_array"):
        env = gym.make(env_id, render_mode=mode, **settings)
        env.reset(seed=0)
        for _ in range(4):
            env.step(np.arange(env.action_space.shape[0]))
        frame = env.render()
        assert frame.count("\x1b[7m") == 4 * 2 if mode == "ansi" else frame.std() > 0
    assert rg.describe(env_id, **settings | {"horizon": 9})["Budget"].startswith("2 of the arms")


def test_only_an_agent_that_knows_the_model_gets_it():
    env = gym.make("RestlessAge-v0")
    env.reset(seed=0)
    problem = env.unwrapped.problem
    assert_allclose(np.sort(problem.transitions[:, 1, 0, 0]), np.linspace(0.2, 1, 10))
    with pytest.raises(rg.NotApplicableError, match='knows = "model"'):
        _ = problem.known_to("bounds").transitions


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_arms": 4}, "needs budget="),
        ({"budget": 1}, "one arm; repeat it with n_arms="),
        ({"n_arms": 4, "budget": 5}, "past the number of arms, 4"),
        ({"budget": 1, "start": [0, 3]}, "a state from 0 to 2"),
        ({"budget": 1, "start": [[0], [1, 2]]}, "give a list of numbers"),
        ({"n_arms": 10**6, "budget": 1}, "n_arms is 1000000"),
        ({"budget": 1, "start": rg.Choice([[0, 1], [1, 1]])}, "cannot be drawn"),
        ({"n_arms": 4, "budget": 1, "history": 2}, "one observation"),
        (
            {"n_arms": 4, "budget": 1, "transitions": np.ones((2, 3, 3))},
            r"\[arm, action, state, next\].* sums to 3",
        ),
    ],
)
def test_bad_arms_get_one_line(settings, message):
    with pytest.raises(rg.InputError, match=message):
        gym.make(MDP, **CYCLING | settings)


def test_what_needs_a_table_of_payoffs_says_so():
    with pytest.raises(rg.InputError, match="no paths"):
        rg.sample_paths("RestlessAge-v0")
    with pytest.raises(rg.NotApplicableError, match="do not react"):
        rg.compare("RestlessAge-v0", ["ucb1"])


def test_arms_that_are_made_in_parts_follow_the_problems_arrays():
    env = gym.make("RestlessCollapsing-v0", n_arms=4100)
    env.reset(seed=0)
    problem = env.unwrapped.problem
    paid = env.step(np.zeros(4100))[4]["arm_payoffs"]
    assert_array_equal(paid, problem.rewards[range(4100), 0, problem.start])


@pytest.mark.parametrize(("name", "terms"), [("Age", "3e"), ("Adherence", "8e")])
def test_a_horizon_too_long_for_the_bound_is_refused_before_any_agent_plays(name, terms):
    with pytest.raises(rg.InputError, match=rf"^these arms .* need {terms}.* shorten the horizon$"):
        rg.compare(f"Restless{name}-v0", ["random"], 1, env_kwargs={"horizon": 10**9})
