"""The command that gates a release."""

import json
from pathlib import Path
from typing import Annotated

import typer

from thin_evidence.cli import Ratio, Tolerance, app
from thin_evidence.errors import UserError


@app.command()
def check(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A study's output folder.")],
    tolerance: Tolerance = None,
    ratio: Ratio = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the reasons as JSON.")] = False,
) -> None:
    """Exit 0 if every gap is within the tolerance, 3 if one is not, 4 if the data cannot tell."""
    from thin_evidence.exhibits.literal import printable
    from thin_evidence.results.auditing import Audit
    from thin_evidence.results.tolerance import EXIT_CODES, decide
    from thin_evidence.study.record import recorded_study

    study = recorded_study(folder)
    study.judge_by(tolerance, ratio)
    if study.params.tolerance is None:
        points = study.design.outcome.points
        raise UserError(f"Give --tolerance, the largest gap that you accept, in {points}.")
    decision = decide(Audit(study), study.params.tolerance, study.params.ratio)
    code = EXIT_CODES[decision.status]
    if as_json:
        summary = {"status": decision.status, "exit_code": code, "more_data": decision.more_data}
        typer.echo(json.dumps(summary | decision.model_dump(), indent=2, allow_nan=False))
    else:
        typer.echo("\n".join(map(printable, str(decision).split("\n"))))
    raise typer.Exit(code)
