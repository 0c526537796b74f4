"""report.html, one file that needs no network, with its figures and tables as files beside it."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from PIL import Image

from restless_gym.report import aggregates, layout, tables
from restless_gym.report.figures import DOTS_PER_INCH, Drawing, drawings, drawn_keywords, rendered
from restless_gym.report.rounding import with_margins
from restless_gym.report.suite_table import suite_section
from restless_gym.results.records import EnvInfo, plain
from restless_gym.results.results import Results

TABLE_FILES = {
    "table": "summary.txt",
    "csv": "summary.csv",
    "json": "summary.json",
    "markdown": "summary.md",
    "latex": "summary.tex",
}
SUITE_FILES = {"suite-markdown": "suite.md", "suite-latex": "suite.tex"}
PIXELS_PER_INCH = 112
LARGEST_PICTURE = 16_383  # pixels a side, in WebP

Progress = Callable[[Sequence[Any]], Iterable[Any]]


class Picture(NamedTuple):
    """A figure on the page: its files' stem, a WebP image in base 64, and its width in CSS pixels."""

    stem: str
    webp: str
    width: int


def write_report(results: Results, folder: Path, progress: Progress = iter) -> Path:
    """Write report.html, figures/ and tables/ into `folder`, and return the page's path."""
    _write_tables(results, folder / "tables")
    pictures = _write_figures(results, folder / "figures", progress)
    page = folder / "report.html"
    page.write_text(_html(results, pictures), encoding="utf-8")
    return page


def _write_tables(results: Results, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    formats, frames = dict(TABLE_FILES), {"paired": results.paired(), "runs": results.runs()}
    if len(results.info.envs) > 1:
        formats |= SUITE_FILES
        frames |= {"iqm": results.iqm(), "profile": results.profile(), "improvement": results.improvement()}
    if any(env.unbroken for env in results.info.envs):
        frames |= {"verdict": results.verdict(), "gains": results.gains()}
    texts = {file: results.table(name) for name, file in formats.items()}
    texts |= {f"{name}.csv": tables.csv_text(frame) for name, frame in frames.items()}
    for file, text in texts.items():
        (folder / file).write_text(text, encoding="utf-8")


def _chosen_drawings(results: Results) -> dict[str, dict[str, Drawing]]:
    by_kind = drawings(results)
    # One env's ranking stands in for a suite's figures, and in a suite they stand in for it.
    if len(results.info.envs) < 2:
        return by_kind | {kind: {} for kind in ("scores", "overall", "iqm", "profile", "improvement", "runs")}
    # The best agent is set against the rest, and so is each that was trained.
    trained = {*by_kind["runs"], *(agent.label for agent in results.info.agents if agent.trained)}
    chances = enumerate(by_kind["improvement"].items())
    shown = {agent: drawing for place, (agent, drawing) in chances if place == 0 or agent in trained}
    return by_kind | {"ranking": {}, "improvement": shown}


def _write_figures(results: Results, folder: Path, progress: Progress) -> dict[str, dict[str, Picture]]:
    folder.mkdir(exist_ok=True)
    by_kind = _chosen_drawings(results)
    pictures: dict[str, dict[str, Picture]] = {kind: {} for kind in by_kind}
    wanted = [(kind, *entry) for kind, subjects in by_kind.items() for entry in enumerate(subjects, 1)]
    for kind, number, subject in progress(wanted):
        stem = kind if len(by_kind[kind]) == 1 else f"{kind}-{number:02}-{_slug(subject)}".rstrip("-")
        contents = rendered(by_kind[kind][subject])
        for suffix, content in contents.items():
            (folder / f"{stem}.{suffix}").write_bytes(content)
        pictures[kind][subject] = _picture(stem, contents["png"])
    return pictures


def _picture(stem: str, png: bytes) -> Picture:
    image, webp = Image.open(BytesIO(png)).convert("RGB"), BytesIO()
    width = image.width * PIXELS_PER_INCH // DOTS_PER_INCH
    image.thumbnail((LARGEST_PICTURE, LARGEST_PICTURE))
    image.save(webp, "webp", method=2)
    return Picture(stem, base64.b64encode(webp.getvalue()).decode(), width)


def _slug(label: str) -> str:
    """A label as part of a file name that every system, and LaTeX, accepts."""
    return "-".join(re.findall("[a-z0-9]+", label.lower()))[:60]


def _html(results: Results, pictures: dict[str, dict[str, Picture]]) -> str:
    info, summary, paired = results.info, results.summary(), results.paired()
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(count=layout.count, settings=layout.settings_text)
    template = environment.from_string((files(__package__) / "report.html.jinja").read_text(encoding="utf-8"))
    return template.render(
        info=info,
        key=layout.KEY,
        meanings={layout.title_of(name): text for env in info.envs for name, text in env.meanings.items()},
        pictures=pictures,
        agents=summary["agent"].nunique(),
        overall=layout.overall_section(info, summary, results.overall()) if info.envs[1:] else None,
        suite=suite_section(results),
        iqm=aggregates.iqm_section(results),
        drawn=drawn_keywords(results),
        envs=[
            (env, section, _against_leader(summary, paired, env))
            for env, section in zip(info.envs, layout.env_sections(results, most_measures=None), strict=True)
        ],
        recipe=json.dumps(plain(info.recipe), indent=2, ensure_ascii=False),
    )


def _against_leader(summary: pd.DataFrame, paired: pd.DataFrame, env: EnvInfo) -> layout.Section | None:
    """How much more regret each agent had than the one with the least."""
    agents = list(summary.loc[summary["env"] == env.label, "agent"])
    if len(agents) < 2:
        return None
    leader, *others = agents
    pairs = paired[paired["env"] == env.label]
    turned = pairs.assign(a=pairs["b"], b=pairs["a"], difference=-pairs["difference"])
    both_ways = pd.concat([pairs, turned.assign(difference_high=-pairs["difference_low"])])
    rows = both_ways[both_ways["b"] == leader].set_index("a").loc[others]
    differences = rows[["difference", "difference_high"]] / env.horizon
    columns = [
        layout.Column("agent", others),
        layout.Column("more regret per step", with_margins(differences, "difference"), numeric=True),
        layout.Column("adjusted p", [_p_text(p) for p in rows["p_adjusted"]], numeric=True),
        layout.Column("verdict", ["worse" if won else "cannot tell" for won in rows["winner"].notna()]),
    ]
    return layout.Section(f"Paired differences from {leader}", "", columns, [])


def _p_text(p: float) -> str:
    if pd.isna(p):
        return "-"
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
