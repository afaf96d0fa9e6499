"""The command that finds nearest neighbours."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click
import numpy as np

from graphgait import neighbours
from graphgait._core import checks, progress
from graphgait._core import ids as node_ids
from graphgait._core.checks import Array, Matrix
from graphgait._core.messages import about
from graphgait.cli import common
from graphgait.cli.common import TableFile
from graphgait.cli.messages import quiet_option, say
from graphgait.io.features import TableOptions, read_embeddings, read_table
from graphgait.io.output import neighbours_writer
from graphgait.tables.selection import refuse_labels
from graphgait.tables.table import Table, as_matrix, describe


def _read(path: str, options: TableOptions) -> tuple[Table, Matrix, Array]:
    """The table, its matrix, and its ids or row numbers."""
    table = read_table(path, options)
    with about(path):
        table = refuse_labels(table)
        x = as_matrix(table)
    has_ids = "without" if table.ids is None else "with"
    say(f"{path}: {x.shape[0]:,} rows, {x.shape[1]:,} columns, {has_ids} ids")
    if table.names and table.names[0] != "z0":
        say(f"{path}: {describe(table)}")
    return table, x, np.arange(len(table)) if table.ids is None else table.ids


@click.command()
@click.argument("features")
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="An edge list as .csv or .parquet, the arrays as .npz, or a .gg graph.",
)
@click.option("-k", "--k", default=10, help="Neighbours of each row.")
@click.option("--node", "nodes", metavar="ID", multiple=True, help="Only this row's; needs no -o.")
@click.option("--queries", metavar="FILE", help="Those of each row of this table instead.")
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
    output: str | None,
    nodes: tuple[str, ...],
    queries: str | None,
    table_file: TableFile,
    matrix: str | None,
    comments: bool | None,
    threads: int | None,
    **search: Any,
) -> None:
    """Find the nearest neighbours of each row, of some rows, or of queries."""
    if nodes and queries:
        raise click.UsageError("give either --node or --queries")
    if not (output or nodes):
        raise click.UsageError("Missing option '-o' / '--output'.")
    common.protect([output], [features, queries, matrix, table_file.ids])
    options, asked_ids = table_file.options(comments), None
    table, x, ids = _read(features, options)
    if queries:  # as tables, so that their columns are compared
        search["queries"], _, asked_ids = _read(queries, replace(options, ids=None))
        x = table
    elif nodes:
        if search["k"] >= len(ids):
            raise ValueError(f"k must be less than the number of rows ({len(ids)})")
        rows = common.numbers_of(node_ids.frozen(list(nodes)), ids)
        own = checks.csr_array(np.ones(len(rows)), rows, np.arange(len(rows) + 1), len(ids))
        search["queries"], search["exclude"], asked_ids = x[rows], own, node_ids.keys(ids)[rows]
    write = neighbours_writer(output, ids, asked_ids) if output else None
    m = None if matrix is None else read_embeddings(matrix, id_column=False)[1]
    with progress.reporter("knn") as report:
        indices, scores = neighbours.knn(x, **search, M=m, num_threads=threads, progress=report)
    if write:
        return write(indices, scores)
    for node, found, values in zip(nodes, indices, scores, strict=True):
        for other, score in zip(node_ids.keys(ids)[found], values, strict=True):
            click.echo(f"{node}\t{other}\t{score:.4f}")
