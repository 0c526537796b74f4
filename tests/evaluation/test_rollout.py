import random
import threading
from pathlib import Path

import gymnasium as gym
import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import restless_gym as rg
from tests.evaluation.samples import (
    CHANNEL,
    Always,
    GlobalGuesser,
    Guesser,
    RandomWalker,
    assert_same,
    compare,
)

GP = "RestlessGP-v0"


class Optimist(rg.Agent):
    def act(self, obs):
        return int(np.argmax(obs[:-1:4] + obs[1::4]))


class BatchOptimist(rg.BatchAgent):
    def act(self, obs):
        return np.argmax(obs[:, :-1:4] + obs[:, 1::4], axis=1)


@pytest.mark.parametrize(("episodes", "horizon"), [(21, 30), (2, 7001)])
def test_one_rule_scores_the_same_alone_and_batched(marks, episodes, horizon):
    alone = {"random": "mine.py:Stay", "fixed": Optimist()}
    batched = {"random": RandomWalker(), "fixed": BatchOptimist}
    assert_same(compare(batched, episodes, horizon, GP), compare(alone, episodes, horizon, GP))


def test_each_episode_of_a_batch_gets_its_own_problem():
    class Informed(rg.BatchAgent):
        knows = "model"

        def reset(self, problems, rngs):
            self.best = [problem.means.argmax() for problem in problems]

        def act(self, obs):
            return self.best

    assert_same(compare({"x": Informed()}), compare({"x": "best-mean"}))


def test_results_say_which_agents_declare_that_they_were_trained():
    class Network(BatchOptimist):
        trained = True

    class Learner(Optimist):
        def trained(self):
            return False

    summary = compare([Network(), BatchOptimist(), Learner()]).summary()
    assert list(summary.query("trained")["agent"]) == ["Network"]


def test_full_batches_free_a_global_generator_from_the_number_of_episodes():
    agent = GlobalGuesser()
    agent.full_batches = True
    assert list(compare([agent], 3).episodes["payoff"]) == list(compare([agent], 11).episodes["payoff"][:3])


@pytest.mark.parametrize("arms", [0, [0, 1], np.full(12, 5), np.zeros(12)])
def test_a_batch_of_wrong_actions_is_named(arms):
    class Wrong(rg.BatchAgent):
        def act(self, obs):
            return arms

    with pytest.raises(rg.InputError, match=r"action.*from 0 to 4"):
        compare([Wrong()])


@pytest.mark.parametrize("agent", ["thompson", "ucb1,tuned", Optimist(), RandomWalker(), Guesser(5)])
def test_a_rollout_is_the_env_stepped_by_hand_and_adds_up_to_compare(agent):
    steps = rg.rollout(GP, agent, 11, seed=3, env_kwargs={"horizon": 20})
    assert list(steps)[:4] == ["episode", "step", "arm", "payoff"]
    totals = compare([agent], 11, 20, GP, seed=3).episodes
    assert_allclose(steps.groupby("episode")["payoff"].sum(), totals["payoff"])
    measures = list(steps)[4:]
    assert_array_equal(steps.query("step == 19")[measures], totals[measures])
    env = rg.RegretWrapper(gym.make(GP, horizon=20))
    env.reset(seed=3, options={"eval_episode": 9})
    for row in steps.query("episode == 9").to_dict("records"):
        _, payoff, _, _, info = env.step(row["arm"])
        assert row == row | info | {"payoff": payoff}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("quick", "ucb1"), "one agent on one env"),
        ((GP, "ucb1", 10**6), "past the limit"),
        ((GP, "mixing-ucb"), "phi_sum"),
    ],
)
def test_a_rollout_that_cannot_be_is_refused(arguments, message):
    with pytest.raises(rg.InputError, match=message):
        rg.rollout(*arguments)


@pytest.mark.parametrize("place", ["class", "closure"])
@pytest.mark.parametrize("base", [rg.Agent, rg.BatchAgent])
def test_learning_across_episodes_is_refused(place, base):
    outer = np.zeros(5)

    class Leaky(base):
        totals = np.zeros(5)

        def act(self, obs):
            return np.full(obs.shape[:-1], (self.totals if place == "class" else outer).argmin())

        def observe(self, arm, payoff):
            (self.totals if place == "class" else outer)[arm] += payoff

    with pytest.raises(rg.InputError, match="from one episode to the next"):
        compare([Leaky()], target=GP)


def test_shared_state_that_changes_no_play_and_what_cannot_be_copied_are_allowed():
    seen = []

    class Spy(Always):
        def observe(self, arm, payoff):
            seen.append(payoff)
            self.learnt.append(payoff)

    spy = Spy(2)
    spy.lock, spy.learnt = threading.Lock(), []
    assert_same(compare({"x": spy}), compare({"x": Always(2)}))
    assert seen and not spy.learnt


def test_an_agent_with_entropy_of_its_own_is_scored():
    class Unseeded(rg.Agent):
        def act(self, obs):
            return int(np.random.default_rng().integers(5))

    assert len(compare([Unseeded()]).episodes) == 12


def test_a_predict_method_reads_the_weights_that_there_are_now():
    weights = np.zeros(5)

    class Model:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return np.full(len(observation), weights.argmax()), state

    for arm in (1, 3):
        weights[arm] = arm
        assert_same(compare({"x": Model()}, target=CHANNEL), compare({"x": Always(arm)}))


FAVOURITES = np.zeros(1, np.int64)


def test_a_compiled_agent_reads_the_globals_that_there_are_now():
    @rg.inlined
    def favourite():
        return FAVOURITES[0]

    @rg.inlined
    def choose(state, t, noise):
        return favourite()

    class Favouring(rg.CompiledAgent):
        pair = rg.Pair(choose, rg.inlined(lambda state, t, arm, payoff: None))

        def start(self, problem):
            return np.zeros(1)

    for arm in (1, 3):
        FAVOURITES[0] = arm
        assert_same(compare({"x": Favouring()}), compare({"x": Always(arm)}))
    helper = numba.typeof(choose).dispatcher
    (compiled,) = helper.overloads.values()
    compare([Favouring()])
    assert list(helper.overloads.values()) == [compiled]


def test_learning_in_a_module_that_a_method_imports_is_refused(marks):
    Path("counts.py").write_text("STEPS = []")
    Path("late.py").write_text(
        "import mine\nclass Late(mine.Stay):\n  def act(self, obs):\n"
        "    import counts\n    counts.STEPS.append(0)\n    return len(counts.STEPS) // 7 % 5"
    )
    with pytest.raises(rg.InputError, match="from one episode to the next"):
        compare(["late.py:Late"])


SHARED = np.random.default_rng(0)


def test_generators_on_a_module_or_a_class_are_seeded_for_each_episode_and_put_back():
    class Drawing(rg.Agent):
        own = random.Random(0)

        def act(self, obs):
            return int(SHARED.integers(3)) + self.own.randrange(3)

    before = SHARED.bit_generator.state, Drawing.own.getstate()
    arms = rg.rollout(GP, Drawing(), 6, env_kwargs={"horizon": 20})["arm"].to_numpy().reshape(6, 20)
    assert len(np.unique(arms, axis=0)) == 6
    assert (SHARED.bit_generator.state, Drawing.own.getstate()) == before
    assert_array_equal(rg.rollout(GP, Drawing(), 6, env_kwargs={"horizon": 20})["arm"], arms.ravel())


def test_a_lambda_reads_the_copy_that_plays():
    class Closing(Always):
        def __init__(self):
            self.arm, self.choose = 0, lambda: self.arm

        def reset(self, problem, rng):
            self.arm = 3

        def act(self, obs):
            return self.choose()

    assert_same(compare({"x": Closing()}), compare({"x": Always(3)}))


def test_what_a_compiled_agent_draws_as_it_starts_is_seeded_as_any_agents_is():
    class Drawing(Always):
        def reset(self, problem, rng):
            self.arm = np.random.randint(5)

    class CompiledDrawing(rg.CompiledAgent):
        pair = rg.Pair(
            rg.inlined(lambda state, t, noise: state[0]), rg.inlined(lambda state, t, arm, payoff: None)
        )

        def start(self, problem):
            return np.array([np.random.randint(5)])

    assert_same(compare({"x": CompiledDrawing()}, 40), compare({"x": Drawing()}, 40))
