"""Would switching have paid on a table? One policy against one fixed arm, both chosen before the test."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from restless_gym.results.drift import Past, long_run
from restless_gym.results.intervals import ALPHA, Estimate, with_interval
from restless_gym.results.records import EnvInfo, RunInfo, Unbroken
from restless_gym.results.statistics import best_first, regrets_of
from restless_gym.results.totals import AllTotals, Totals


class Verdict(NamedTuple):
    """Figures are means per step in the table's units. A positive gain is more pay-off, or less cost."""

    env: str
    agent: str
    #: The fixed arm's name. Under a budget, the names of all, with commas between.
    arm: str
    minimize: bool
    steps: int
    agent_mean: float
    arm_mean: float
    gain: float
    gain_low: float
    gain_high: float
    #: "gain" or "loss" where chance is ruled out, and otherwise "unclear".
    finding: str
    #: The same gain in the first part, on which the choices were made.
    first_gain: float
    #: The agent and fixed arm that turned out best, and each step's best arm, with their gains over `arm`.
    hindsight_agent: str
    hindsight_agent_gain: float
    hindsight_arm: str
    hindsight_arm_gain: float
    oracle_gain: float


def gains(totals: AllTotals) -> pd.DataFrame:
    rows = [
        (env, agent, *map(float, _gain(agents[agent]).interval()))
        for env, agents in totals.items()
        for agent in best_first(regrets_of(agents))
        if agents[agent].env.unbroken
    ]
    return pd.DataFrame(rows, columns=["env", "agent", *with_interval("gain")])


def _gain(totals: Totals) -> Estimate:
    """Per step, over the fixed arm."""
    record, agent, rounding = totals.env.unbroken, totals.agent, 2 * totals.rounding
    assert record
    assert agent
    gaps = totals.columns["payoff"] - record.fixed.payoffs
    if np.abs(gaps).max() <= rounding:  # Never leaving the arm says nothing of what leaving it gains.
        return Estimate(np.array(0.0), np.array(np.nan), np.array(np.nan))
    earlier = np.subtract(agent.earlier["payoff"], record.fixed.earlier)
    past = Past(earlier, record.persistence, np.array(record.lead))
    mean, margin, p_value = long_run(past, gaps, rounding=rounding)
    return Estimate(mean / totals.env.horizon, margin / totals.env.horizon, p_value)


def verdicts(info: RunInfo, totals: AllTotals) -> list[Verdict]:
    return [_verdict(env, env.unbroken, totals[env.label]) for env in info.envs if env.unbroken]


def _verdict(env: EnvInfo, record: Unbroken, agents: Mapping[str, Totals]) -> Verdict:
    chosen, leader = agents[record.agent], best_first(regrets_of(agents))[0]
    found, sign = _gain(chosen), -1 if record.minimize else 1
    gain, low, high = map(float, found.interval())
    fixed, in_hindsight = (
        float(np.mean(arms.payoffs)) / env.horizon for arms in (record.fixed, record.fixed_in_hindsight)
    )
    first_gain = record.first_payoff - record.fixed.first_payoff
    return Verdict(
        env=env.label,
        agent=record.agent,
        arm=", ".join(env.arm_names[arm] for arm in record.fixed.arms),
        minimize=record.minimize,
        steps=len(record.fixed.payoffs) * env.horizon,
        agent_mean=sign * (fixed + gain) + 0.0,
        arm_mean=sign * fixed + 0.0,
        gain=gain,
        gain_low=low,
        gain_high=high,
        finding=("gain" if gain > 0 else "loss") if found.p_value < ALPHA else "unclear",
        first_gain=first_gain if abs(first_gain) > chosen.rounding / env.horizon else 0.0,
        hindsight_agent=leader,
        hindsight_agent_gain=float(_gain(agents[leader]).mean),
        hindsight_arm=", ".join(env.arm_names[arm] for arm in record.fixed_in_hindsight.arms),
        hindsight_arm_gain=in_hindsight - fixed,
        oracle_gain=gain + chosen.regret.mean() / env.horizon,
    )
