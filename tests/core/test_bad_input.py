import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import restless_gym as rg
from restless_gym.cli import main
from tests.core.envs_under_test import IDS, THREE_STATES, keywords, rollout

FAIR = [[0.5, 0.5], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("GP", {"lenght_scale": 3}, "did you mean 'length_scale'"),
        ("GP", {"length_scale": 0}, "length_scale.* 0"),
        ("GP", {"means": [0, np.nan]}, r"means\[1\] is nan"),
        ("GP", {"means": [0, 1], "n_arms": 3}, "leave n_arms out"),
        ("GP", {"means": [0, 1], "mean_range": (0, 1)}, "only one"),
        ("GP", {"mean_range": (1, 0)}, "lowest, highest"),
        ("GP", {"means": [1]}, "from 2"),
        ("GP", {"horizon": 0}, "horizon is 0"),
        ("GP", {"shuffle": "no"}, "True or False"),
        ("GP", {"reward": "regrets"}, "did you mean 'regret'"),
        ("GP", {"observation": "last", "history": 2}, "no effect"),
        ("Channel", {"kernel": "matern32"}, "unexpected keyword argument 'kernel'"),
        ("Channel", {"means": [0.5, 1.5]}, "1.5"),
        ("Channel", {"autocorrelation": -0.9}, "at least -0.4286"),
        ("Mixing", {"transitions": [[[0.5, 0.6], [0.5, 0.4]], FAIR]}, "transpose"),
        ("Mixing", {"transitions": [[[0, 1], [1, 0]], FAIR]}, "period"),
        ("Mixing", {"transitions": [FAIR, np.eye(2)]}, "arm 1.*reducible"),
        ("Mixing", {"transitions": FAIR}, "one matrix for each arm"),
        ("Mixing", {"transitions": [FAIR, FAIR], "payoffs": [[0, 1], [0]]}, "each state"),
        ("Mixing", {"transitions": [FAIR, FAIR], "means": [0.1, 0.2]}, "leave means out"),
        ("Mixing", {"payoffs": [[0, 1]] * 3}, "give both"),
        ("Ads", {"means": [0.1, 0.9]}, "smaller boost"),
        ("Sticky", {"shuffle": True}, "fixes the order"),
        ("Trace", {}, "needs data="),
        ("", {"process": "gaussian"}, "Process subclass"),
    ],
)
def test_a_bad_keyword_is_named_with_its_fix(name, settings, message):
    with pytest.raises(rg.InputError, match=message):
        gym.make(f"Restless{name}-v0", **settings)


def test_mistyped_names_get_the_nearest_valid_one():
    with pytest.raises(rg.InputError, match="did you mean 'RestlessGP-v0'"):
        rg.sample_paths("RestlesGP")
    with pytest.raises(rg.InputError, match="did you mean 'ucb1'"):
        rg.make_agent("UCB")
    with pytest.raises(rg.InputError, match="did you mean 'width'"):
        rg.make_agent("ucb1", widht=1)


PAST_THE_LIMITS = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
import gymnasium as gym, numpy as np, restless_gym as rg
GP = "RestlessGP-v0"
for job in [
    lambda: gym.make(GP, n_arms=10**9),
    lambda: gym.make(GP, means=range(10**9)),
    lambda: gym.make(GP, horizon=10**12),
    lambda: gym.make(GP, history=10**9),
    lambda: gym.make(GP, n_arms=10**5, history=1000),
    lambda: gym.make("RestlessAds-v0", n_arms=10**5),
    lambda: gym.make("RestlessMovingAverage-v0", n_arms=10**5, window=10**4),
    lambda: gym.make("RestlessMixing-v0", transitions=[np.broadcast_to(1e-5, (10**5, 10**5))] * 2),
    lambda: gym.make_vec(GP, 10**9),
    lambda: gym.make_vec(GP, 10**6, n_arms=1000),
    lambda: gym.make_vec("RestlessGPRough-v0", 10**6),
    lambda: rg.sample_paths(GP, 10**12),
    lambda: rg.sample_paths(GP, 10**6, horizon=10**6),
    lambda: rg.compare(GP, ["ucb1"], episodes=10**12),
    lambda: rg.compare(GP, ["ucb1"], episodes=10**7, env_kwargs={"n_arms": 10**4}),
    lambda: rg.rollout(GP, "ucb1", 1, env_kwargs={"horizon": 10**9}),
    lambda: rg.rollout("RestlessRestart-v0", "random", 10**5),
    lambda: rg.Choice(range(10**12)),
    lambda: rg.Choice([np.broadcast_to(0.0, 10**10)]),
    lambda: rg.read_trace([range(10**9)] * 10),
    lambda: gym.make(GP, budget=10**9),
    lambda: gym.make_vec("RestlessCollapsing-v0", 10**6),
    lambda: gym.make_vec(GP, 10**6, observation="evidence"),
    lambda: rg.theory.whittle_indices([np.zeros((2, 1000, 1000))] * 10**4, np.zeros((2, 1000))),
    lambda: rg.theory.lp_bound([np.eye(2)] * 2, np.eye(2), 1, n_arms=4, start=range(10**10)),
    lambda: rg.theory.lp_bound([np.eye(2)] * 2, np.eye(2), 1, n_arms=4, horizon=10**9),
    lambda: rg.theory.optimal_value([np.eye(2)] * 2, np.eye(2), 1, n_arms=10**5),
]:
    try:
        job()
    except rg.InputError:
        print("refused")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_input_past_the_limits_is_refused_within_two_gigabytes():
    run = subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], capture_output=True, text=True)
    assert run.stdout.split() == ["refused"] * PAST_THE_LIMITS.count("lambda"), run.stderr


JUNK = st.sampled_from(
    [None, True, -1, 0, 0.5, 10**30, np.nan, np.inf, "", "x", [], [[]], [0.5, None], {}, 1j, np.array(2)]
)
SHARES = st.floats(0, 1)
PLAUSIBLE = {
    "n_arms": st.integers(2, 40),
    "means": st.lists(SHARES | st.floats(), min_size=2, max_size=4),
    "mean_range": st.tuples(SHARES, SHARES),
    "horizon": st.integers(1, 70),
    "shuffle": st.booleans(),
    "history": st.integers(1, 5),
    "observation": st.just("last"),
    "reward": st.just("regret"),
    "ending": st.just("truncate"),
    "kernel": st.sampled_from(
        ["matern32", "squared-exponential", "rational-quadratic", "periodic", "fractional"]
    ),
    "length_scale": st.floats(0.01, 1e4) | st.floats(),
    "noise_share": SHARES,
    "alpha": st.floats(0, 2),
    "hurst": SHARES,
    "period": st.floats(0, 50),
    "autocorrelation": st.floats(-1, 1),
    "transitions": st.lists(
        st.sampled_from([FAIR, THREE_STATES, [[1]], [[1, 0]], [[2, -1], [0, 1]]]), max_size=3
    ),
    "payoffs": st.lists(st.lists(st.floats(), max_size=3), max_size=3),
    "window": st.integers(1, 90),
    "epsilon": SHARES,
    "boost": SHARES,
    "redraw": SHARES,
}
SETTING = st.one_of([st.tuples(st.just(key), values | values | JUNK) for key, values in PLAUSIBLE.items()])


@pytest.mark.parametrize("env_id", IDS)
@given(pairs=st.lists(SETTING, min_size=1, max_size=2))
def test_any_keywords_either_run_or_get_our_error(env_id, pairs):
    try:
        env = gym.make(env_id, **keywords(env_id, horizon=25) | dict(pairs))
    except rg.InputError as error:
        assert "\n" not in str(error)
    else:
        assert np.isfinite(rollout(env, 0, 80)).all()


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        ("RestlessGP-v0 --set n_arms=2 --set length_scale=1,500", "write 1500 or [1,500]"),
        ("RestlessGP-v0 -a ucb1,random", "its own -a"),
        ("sites.csv", "RestlessTrace-v0 --set data=sites.csv"),
    ],
)
def test_a_slip_on_the_command_line_gets_one_line(words, fix, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["compare", *words.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert fix in line


@pytest.mark.parametrize("make", [gym.make, gym.make_vec, rg.describe, rg.sample_paths])
def test_an_unknown_keyword_is_a_type_error_too(make):
    with pytest.raises(TypeError) as caught:
        make("RestlessGP-v0", lenght_scale=3, means=np.eye(2))
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, rg.InputError)
    assert str(error) == (
        "RestlessGP-v0 got an unexpected keyword argument 'lenght_scale'; did you mean 'length_scale'?"
    )
