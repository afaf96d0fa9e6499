"""The commands that fit no model: info, convert, walks, patterns and knn."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from graphgait import _native, neighbours
from graphgait._core import progress
from graphgait._core.atomic import check_writable
from graphgait._core.messages import about
from graphgait.cli import common
from graphgait.cli.common import GraphFile, TableFile
from graphgait.cli.messages import is_quiet, notes_to, quiet_option, say
from graphgait.io import output as outputs
from graphgait.io.features import read_embeddings, read_table
from graphgait.io.npy import read_ids
from graphgait.tables.selection import refuse_labels
from graphgait.tables.table import as_matrix, describe
from graphgait.walks import WalkPlan, anonymous

_OTHER_FORMATS = (
    ".txt",
    ".csv",
    ".tsv",
    ".parquet",
    ".npz",
    ".npy",
    ".mtx",
    ".gz",
    ".graphml",
    ".gexf",
    ".gml",
)


@click.command()
@click.argument("edges")
@common.graph_options
def info(edges: str, graph_file: GraphFile) -> None:
    """Print what a graph file holds, and a walk length that suits it."""
    notes: list[str] = []
    with notes_to(notes.append):
        reading = graph_file.read(edges)
    click.echo("\n".join([*reading.facts(), *(note.removeprefix(f"{edges}: ") for note in notes)]))
    length = anonymous.suggested_length(reading.graph)
    usable = int(np.clip(round(length), 2, _native.MAX_PATTERN_LENGTH))
    click.echo(f"suggested walk length: {usable} (GraLSP's Eq. 4 gives {length:.1f})")


@click.command()
@click.argument("edges")
@common.output_option("A .gg file.")
@common.graph_options
def convert(edges: str, output: str, graph_file: GraphFile) -> None:
    """Store a graph in graphgait's own format, which opens at once and can be shared."""
    if Path(output).suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{output}: convert writes graphgait's own format; name the file .gg")
    common.protect([output], [edges, graph_file.nodes])
    check_writable(output)
    graph_file.load(edges).save(output)


def _walk_command(formats: tuple[str, ...]) -> Callable[[Callable[..., None]], click.Command]:
    """Gives a command the options of a set of walks, and a way to run on Ray instead."""

    def decorate(write: Callable[[WalkPlan, str], None]) -> click.Command:
        @click.command(write.__name__, help=write.__doc__)
        @click.argument("edges")
        @common.output_option(f"{', '.join(formats)}; with --ray, a folder for Parquet shards.")
        @click.option("--length", default=8, help="Nodes in a walk, the start included.")
        @click.option("--walks-per-node", default=100)
        @click.option(
            "--starts", metavar="FILE", help="Ids to start from, one a line. By default all."
        )
        @click.option("-p", "--p", default=1.0, help="node2vec's return parameter.")
        @click.option("-q", "--q", default=1.0, help="node2vec's in-out parameter.")
        @common.seed_option
        @common.threads_option
        @click.option(
            "--ray", is_flag=True, help="Shard the starts over Ray workers. A rerun resumes."
        )
        @click.option(
            "--address", help="A Ray cluster's address; by default a local Ray is started."
        )
        @click.option("--shard-size", type=int, help="Starts in a shard.")
        @common.graph_options
        def command(
            edges: str,
            output: str,
            graph_file: GraphFile,
            starts: str | None,
            threads: int | None,
            ray: bool,
            address: str | None,
            shard_size: int | None,
            **law: Any,
        ) -> None:
            common.protect([output], [edges, starts, graph_file.nodes])
            if not (ray or address):
                outputs.check_format(output, formats)
            g = graph_file.load(edges)
            law["starts"] = None if starts is None else common.numbers_of(read_ids(starts), g)
            if ray or address:
                from graphgait import cluster

                run = getattr(cluster, write.__name__)
                run(
                    g,
                    output,
                    **law,
                    num_threads=threads,
                    address=address,
                    shard_size=shard_size,
                    verbose=not is_quiet(),
                )
            else:
                write(WalkPlan(g, **law, num_threads=threads), output)

        return command

    return decorate


@_walk_command(outputs.WALK_FORMATS)
def walks(plan: WalkPlan, output: str) -> None:
    """Write random walks: node numbers as .npy, or ids as Parquet or as a text corpus."""
    out = outputs.Output(output, plan.graph.ids, outputs.WALK_FORMATS)
    blocks = progress.of_rows("walks", plan.blocks(), plan.num_rows)
    outputs.write_walks(out, (plan.num_rows, plan.length), blocks, plan.threads)


@_walk_command(outputs.PATTERN_FORMATS)
def patterns(plan: WalkPlan, output: str) -> None:
    """Write each node's distribution of anonymous walks."""
    catalog = _native.patterns(plan.length)
    out = outputs.patterns_output(output, plan.graph.ids, plan.start_nodes(), catalog)
    blocks = progress.of_rows("patterns", anonymous.distribution_blocks(plan), plan.num_starts)
    outputs.write_patterns(out, plan.start_nodes(), catalog, blocks)


@click.command()
@click.argument("features")
@common.output_option("An edge list as .csv or .parquet, the arrays as .npz, or a .gg graph.")
@click.option("-k", "--k", default=10, help="Neighbours of each row.")
@click.option("--metric", type=click.Choice(neighbours.METRICS), default="cosine")
@click.option("--method", type=click.Choice(["exact", "approx"]), default="exact")
@click.option("--recall", default=0.95, help="The share of true neighbours that approx finds.")
@click.option("--sigma", type=float, help="The Gaussian kernel's width.")
@click.option("--matrix", metavar="FILE", help="The Mahalanobis matrix M, as .npy.")
@common.seed_option
@common.threads_option
@common.table_options
@click.option(
    "--comments/--no-comments", default=None, help="Whether lines like #a,1 are comments."
)
@quiet_option
def knn(
    features: str,
    output: str,
    table_file: TableFile,
    matrix: str | None,
    comments: bool | None,
    threads: int | None,
    **search: Any,
) -> None:
    """Find each row's nearest neighbours."""
    common.protect([output], [features, matrix, table_file.ids])
    table = read_table(features, table_file.options(comments))
    with about(features):
        ids, x = table.ids, as_matrix(refuse_labels(table))
    say(
        f"{features}: {x.shape[0]:,} rows, {x.shape[1]:,} columns, "
        f"{'without' if ids is None else 'with'} ids"
    )
    if table.names:
        say(f"{features}: {describe(table)}")
    write = outputs.neighbours_writer(output, np.arange(x.shape[0]) if ids is None else ids)
    m = None if matrix is None else read_embeddings(matrix, id_column=False)[1]
    with progress.reporter("knn") as report:
        found = neighbours.knn(x, **search, M=m, num_threads=threads, progress=report)
    write(*found)


COMMANDS = (walks, patterns, knn, info, convert)
