"""Options and reporting that the commands share."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np

from graphgait import ids as node_ids
from graphgait import progress
from graphgait._checks import Array, Matrix
from graphgait.graph import Graph
from graphgait.io.edge_columns import Choices
from graphgait.io.edge_list import Reading
from graphgait.io.graphs import FORMATS, read_and_report
from graphgait.io.nodes import ids_path, join_table

Command = Callable[..., Any]

_FLAGS = (
    (r"\b(header|comments|directed)=True\b", r"--\1"),
    (r"\b(header|comments|weight|id_column)=False\b", r"--no-\1"),
    (r"\b(weight|source|target|exclude|column|id_column|ids)=", r"--\1 "),
    (r"(--(?:no-)?id)_column", r"\1-column"),
    (r"\s*\n\s*", " "),
    (r" (?=\)|$)", ""),
)


def in_flags(message: str) -> str:
    """A message on one line, with the library's options spelled as the command's."""
    for pattern, flag in _FLAGS:
        message = re.sub(pattern, flag, message)
    return message


def is_quiet() -> bool:
    """Under torchrun, only the first process speaks."""
    return (
        click.get_current_context().meta.get("quiet", False) or os.environ.get("RANK", "0") != "0"
    )


def say(message: str) -> None:
    if not is_quiet():
        click.echo(in_flags(message), err=True)


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def _set_quiet(context: click.Context, _: object, quiet: bool) -> None:
    context.meta["quiet"] = quiet
    context.with_resource(progress.shown(not is_quiet()))


quiet_option = click.option(
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_set_quiet,
    help="Print nothing but errors.",
)
seed_option = click.option("--seed", type=int, help="By default fresh entropy.")
threads_option = click.option("--threads", type=int, help="By default all cores.")


def output_option(formats: str) -> Callable[[Command], Command]:
    return click.option("-o", "--output", required=True, metavar="OUT", help=formats)


def protect(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuses to write over an input, or to write two outputs to one file."""

    def files(paths: Iterable[str | None]) -> list[Path]:
        given = [Path(path) for path in paths if path and path != "-"]
        return [
            p.resolve() for p in given + [ids_path(p) for p in given if p.suffix.lower() == ".npy"]
        ]

    taken = [path for path in files(inputs) if path.exists()]
    for path in files(outputs):
        if path in taken or (path.exists() and any(p.exists() and p.samefile(path) for p in taken)):
            raise ValueError(
                f"{path} would be overwritten, but this command also reads or writes it"
            )
        taken.append(path)


def summary(reading: Reading) -> str:
    g = reading.graph
    linked = np.diff(g.indptr) > 0
    if g.directed:
        linked[g.indices] = True
    facts = (
        f"{g.num_nodes:,} nodes",
        f"{g.num_edges:,} edges",
        "directed" if g.directed else "undirected",
        "unweighted" if g.weights is None else "weighted",
        f"{reading.listed - g.num_edges:,} repeats merged",
        f"{g.num_self_loops:,} self-loops",
        f"{g.num_nodes - np.count_nonzero(linked):,} isolated nodes",
    )
    return ", ".join(facts)


@dataclass(frozen=True)
class GraphFile:
    """The options that say how to read a graph."""

    directed: bool | None
    weight: str | None
    no_weight: bool
    source: str | None
    target: str | None
    header: bool | None
    comments: bool | None
    format: str | None
    nodes: str | None

    def read(self, path: str) -> Reading:
        choices = Choices(
            self.source, self.target, False if self.no_weight else self.weight, self.header
        )
        return read_and_report(path, self.directed, choices, self.format, self.nodes, self.comments)

    def load(self, path: str) -> Graph:
        """Reads the graph and says what was understood."""
        reading = self.read(path)
        for line in (summary(reading), *reading.notes):
            say(f"{path}: {line}")
        return reading.graph


@dataclass(frozen=True)
class TableFile:
    """The options that say how to read a table of numbers."""

    ids: str | None
    id_column: str | None
    no_id_column: bool
    exclude: tuple[str, ...]

    def options(self) -> dict[str, Any]:
        return {
            "ids": self.ids,
            "id_column": False if self.no_id_column else self.id_column,
            "exclude": self.exclude,
        }

    def join(
        self, path: str | None, g: Graph, comments: bool | None
    ) -> tuple[Graph, Matrix | None]:
        if path is None:
            return g, None
        joined, table = join_table(path, g, comments=comments, **self.options())
        added = joined.num_nodes - g.num_nodes
        say(
            f"{path}: {table.values.shape[1]:,} features"
            + (f", and {added:,} more nodes that have no edges" if added else "")
        )
        return joined, table if table.columns else table.values


def _bundled(
    name: str, kind: type, *decorators: Callable[[Command], Command]
) -> Callable[[Command], Command]:
    """Options that reach the command as one dataclass."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundle(**given: Any) -> Any:
            fields = {field: given.pop(field) for field in kind.__annotations__}
            return command(**given, **{name: kind(**fields)})

        return options(*decorators)(bundle)

    return decorate


graph_options = _bundled(
    "graph_file",
    GraphFile,
    click.option(
        "--directed/--undirected", default=None, help="By default what the file declares."
    ),
    click.option(
        "--weight", metavar="COLUMN", help="The weights' column: a name, or a number from 0."
    ),
    click.option("--no-weight", is_flag=True, help="Ignore weights."),
    click.option("--source", metavar="COLUMN", help="The column of each edge's first end."),
    click.option("--target", metavar="COLUMN", help="The column of each edge's second end."),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option(
        "--comments/--no-comments", default=None, help="Whether lines like #a,#b are comments."
    ),
    click.option("--format", type=click.Choice(FORMATS), help="By default told from the file."),
    click.option(
        "--nodes", metavar="FILE", help="Ids, one a line, that are nodes even without edges."
    ),
    quiet_option,
)

table_options = _bundled(
    "table_file",
    TableFile,
    click.option("--ids", metavar="FILE", help="The ids of the features' rows, one a line."),
    click.option("--id-column", metavar="COLUMN", help="The features' column of ids."),
    click.option("--no-id-column", is_flag=True, help="The features have no column of ids."),
    click.option(
        "--exclude", metavar="COLUMN", multiple=True, help="A column that is not a feature."
    ),
)


def numbers_of(ids: Array, g: Graph) -> Array:
    numbers = node_ids.find(ids, g.ids)
    if (numbers < 0).any():
        raise ValueError(f"{ids[numbers < 0].tolist()[0]!r} is not a node of the graph")
    return numbers
