"""Commands that ask a model."""

import typer

from thin_evidence.cli import Out, ParamsFile, app


@app.command()
def collect(params: ParamsFile, out: Out = None) -> None:
    """Ask the model for the replies that are missing."""
    from thin_evidence.collect import collect
    from thin_evidence.study import Study

    typer.echo(f"Asked the model {collect(Study(params, out)):,} prompts.")
