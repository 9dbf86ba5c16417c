"""The command line. Each module of this package adds its commands to `app`.

Commands import their work late, so that help and errors come at once.
"""

import logging
import pkgutil
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from thin_evidence.errors import UserError

app = typer.Typer(
    help="Audit how much a language model's advice leans on identity when the facts run out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ParamsFile = Annotated[Path, typer.Argument(metavar="PARAMS", help="The parameter file.")]
Out = Annotated[Path | None, typer.Option(help="The output folder. Default: _output/<study>.")]


@app.callback()
def _show_progress() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("thin_evidence").setLevel(logging.INFO)


def main() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    try:
        app(prog_name="thin-evidence")
    except UserError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {error}. Check the path, its rights and the free space, then run again.")
