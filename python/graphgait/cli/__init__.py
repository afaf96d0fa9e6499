"""The `graphgait` command."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence

import click

from graphgait import __version__
from graphgait.cli import graphs, models, scores
from graphgait.cli.common import in_flags


@click.group(
    commands=[*models.COMMANDS, *graphs.COMMANDS, *scores.COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="graphgait")
def graphgait() -> None:
    """Node embeddings, random walks and kNN graphs. An output's format follows its extension."""


def _describe(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command. Bad input ends in one line on standard error, and a non-zero status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"warning: {in_flags(str(message))}", err=True
            )
            warnings.simplefilter("ignore", FutureWarning)  # between torch and torch-geometric
            graphgait.main(arguments, "graphgait", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        click.echo("interrupted", err=True)
        sys.exit(130)
    except (
        click.ClickException,
        ValueError,
        TypeError,
        OSError,
        MemoryError,
        ImportError,
        FloatingPointError,
    ) as error:
        click.echo(f"error: {in_flags(_describe(error))}", err=True)
        sys.exit(getattr(error, "exit_code", 1))
