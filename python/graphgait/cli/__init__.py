"""The `graphgait` command."""

import sys
import warnings
from collections.abc import Sequence
from traceback import print_exception

import click

from graphgait import __version__
from graphgait._core.messages import InputWarning
from graphgait.cli import classify, demo, examples, gpu, graphs, knn, links, models, regress, scores
from graphgait.cli.messages import error_line, spelled


@click.group(
    commands=[
        models.embed,
        classify.classify,
        regress.regress,
        links.links,
        knn.knn,
        *graphs.COMMANDS,
        *scores.COMMANDS,
        demo.demo,
        gpu.check_gpu,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="graphgait")
@click.option("--traceback", is_flag=True, help="After an error, show where it was raised.")
@click.pass_context
def graphgait(context: click.Context, traceback: bool) -> None:
    """Node embeddings, classes, links, walks and kNN. An output's format follows its extension."""
    context.ensure_object(dict)["traceback"] = traceback


for _name, _command in graphgait.commands.items():
    _command.epilog = examples.epilog(_name)


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command. Bad input ends in one line on standard error, and a non-zero status."""
    settings = {"traceback": False}
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: click.echo(
                f"warning: {spelled(message)}", err=True
            )
            warnings.simplefilter("always", InputWarning)
            # These are for programmers, whose own filters come first.
            warnings.simplefilter("ignore", FutureWarning, append=True)
            graphgait.main(arguments, "graphgait", standalone_mode=False, obj=settings)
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
        if settings["traceback"]:
            print_exception(error)
        click.echo(error_line(error), err=True)
        sys.exit(getattr(error, "exit_code", 1))
