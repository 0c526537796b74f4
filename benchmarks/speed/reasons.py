"""Why a row falls short of its target, by patterns over "interface; work; peer". The first match counts."""

import re

REASONS = {
    r"^reacting": (
        "Each arm's step is a few table look-ups, which NumPy also does without Python. Most of ours goes to "
        "choosing the arms, making their luck, and writing fresh observations and info."
    ),
    r"^(RegretWrapper|SB3 VecEnv); (Adherence|Collapsing)": (
        "These arms are drawn afresh, so each episode's regret needs a bound of its own, by backward "
        "induction at about a dozen charges. The peer finds none."
    ),
    r"(Adherence|Collapsing|Restart|Circulant|Deadline|Age|MDP|budget=).*(CartPole|DummyVecEnv)": (
        "A step ranks, moves and reports from 5 to 100 arms, where CartPole has four numbers and no info."
    ),
    r"a BatchAgent": (
        "The peer scores nothing. `compare` also sums every arm's pay-off for the regrets, and digests each "
        "play."
    ),
    r"SMPyBandits random": (
        "The peer's step is one random integer, with no env. Ours also makes and scores every arm's pay-off, "
        "or, through `act` and `observe`, crosses into compiled code twice."
    ),
    r"^compare.*n_arms=1000?;": (
        "The peer's loop has no env, and updates all arms in a few NumPy calls. Ours also makes and scores "
        "every arm's pay-off, and the filtering agents forecast each arm, which plain UCB does not."
    ),
    r"^compare.*horizon=10;": "Each ten-step episode builds the agent's state afresh, in Python.",
    r"^gym.make_vec.*kernel=rational": (
        "Each pay-off takes four normals and four points of an FFT, which fix the values that a seed gives."
    ),
    r"num_envs=(1|3|100); JAX": (
        "JAX runs all steps in one call, with no policy between them. Ours returns to Python at each step."
    ),
    r"(n_arms=\d+|num_envs=1024); JAX": (
        "JAX works in float32, in one call. Ours keeps float64, permutes the arms and returns to Python."
    ),
    r"^VectorRegretWrapper.*num_envs=16384": (
        "The envs overflow the cache, and each reports 21 values and 3 regrets to CartPole's 4 values."
    ),
    r"observation=evidence": "Each step runs 160 Kalman filters, on 67 kB an env, and observes 128 values.",
    r"^drawn law.*GPRough": "Each of the 32 fitted laws samples its own few envs, in a call of its own.",
    r"horizon=10;": "Every ten steps each env needs a new permutation and a new stationary draw.",
    r"^SB3.*n_arms": "The peer runs our own compiled step, so with many arms little Python is saved.",
    r"^new process.*compare (RestlessGP-v0|quick).*release": (
        "These runs do more than the release's did. `adaptive` is a larger agent, and the default agents "
        "now include `generalist`, `recency` and its tuning."
    ),
    r"nothing cached": (
        "A third of the time goes to loading Python's libraries and numba's compiler, which both sides need. "
        "Most of the rest is the part of numba that is written in Python."
    ),
    r"generalist on .*n_arms=150": "Each step runs 32 Kalman filters for every arm, and a network for some.",
    r"^read_trace": "The reader also checks each column's role, gaps and order, which takes milliseconds.",
    r"^drawn law, sample_paths": "Drawing each episode's law costs about as much as one short path.",
    r"^new process; restless-gym compare": "Most of a small run is loading numba, pandas and machine code.",
}


def reason_for(timing):
    described = f"{timing.interface}; {timing.work}; {timing.peer}"
    matching = (reason for pattern, reason in REASONS.items() if re.search(pattern, described))
    return next(matching, "No cause is known for these.")
