"""restless-gym report"""

from pathlib import Path
from typing import Annotated

import typer

from restless_gym.cli.loading import loading


def report(
    folder: Annotated[Path, typer.Argument(help="A results folder, as written by compare --out.")],
) -> None:
    """Write FOLDER/report.html, with its figures as PDF and PNG and its tables in every format."""
    with loading():
        from restless_gym.results.results import load_results

    print(load_results(folder).report(folder, progress=True))
