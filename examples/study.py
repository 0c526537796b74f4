"""Train PPO on a family of laws, test it inside and outside the family, and write the table and figure.

docs/study.md goes through this study and its results.
"""

import argparse
from pathlib import Path

import restless_gym as rg
from restless_gym.sb3 import train

GP, FAMILY = "RestlessGP-v0", {"length_scale": rg.LogUniform(100, 3000)}
TESTS = [
    {"label": "Family", "id": GP, "settings": FAMILY},
    {"label": "13 arms", "id": GP, "settings": FAMILY | {"n_arms": 13}},
    {"label": "50 arms", "id": GP, "settings": FAMILY | {"n_arms": 50}},
    {"label": "Faster", "id": GP, "settings": {"length_scale": 20}},
    {"label": "Slower", "id": GP, "settings": {"length_scale": 15_000}},
    {"label": "Smooth", "id": GP, "settings": FAMILY | {"kernel": "matern52"}},
    {"label": "Noisy", "id": GP, "settings": FAMILY | {"noise_share": 0.3}},
    {"label": "Jumps", "id": "RestlessJumps-v0"},
]
CLASSICS = {"D-UCB": "d-ucb", "SW-UCB": "sw-ucb", "Recency": "recency"}

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", type=Path, default=Path("out/study"), help="the folder for all that is written")
parser.add_argument("--small", action="store_true", help="finish in a few seconds, having learnt little")
options = parser.parse_args()
folder, small = options.out / "small" if options.small else options.out, options.small
seeds, steps, horizon, episodes = (2, 8192, 20, 8) if small else (5, None, 2000, 256)

models = [folder / f"ppo-seed{seed}.zip" for seed in range(seeds)]
for seed, path in enumerate(models):
    train(GP, path, seed, steps=steps, env_kwargs=FAMILY | {"horizon": horizon}, overwrite=True)

# The classics are tuned afresh on every test, while the same five models play them all.
classics = {label: name if small else f"{name},tuned" for label, name in CLASSICS.items()}
suite = {"title": "PPO inside and outside its family", "agents": {"PPO": models, **classics}, "envs": TESTS}
results = rg.compare(suite, episodes=episodes, env_kwargs={"horizon": horizon}, out=folder / "results")

(folder / "table.tex").write_text(results.table("suite-latex"), encoding="utf-8")
(folder / "table.md").write_text(results.table("suite-markdown"), encoding="utf-8")
figure = results.plot("scores")
figure.savefig(folder / "figure.pdf")
figure.savefig(folder / "figure.png", dpi=150)

print(results.table("suite-markdown"))

# Rows come least regret first, so each env's first classic is its best.
best = results.per_step().query("agent != 'PPO'").drop_duplicates("env")
paired = results.paired("PPO").merge(best, left_on=["env", "b"], right_on=["env", "agent"])
gaps = paired.fillna({"winner": "none"}).set_index(["env", "b", "winner"])
gaps = gaps[["difference", "difference_low", "difference_high"]] / horizon
print("\nPPO's regret per step, less the best classic's:", gaps.round(4), sep="\n")

# One model plays every env, so the intervals to quote are those that resample whole runs.
iqm = results.iqm().set_index("agent")[["iqm", "iqm_runs_low", "iqm_runs_high"]]
print("\nInterquartile mean of the scores:", iqm.round(4), sep="\n")
print(f"\nThe models, results, tables and figure are in {folder}.")
