"""The commands that fit no model: info, convert, walks and patterns."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from graphgait import _native
from graphgait._core import progress
from graphgait._core.atomic import check_writable
from graphgait.cli import common
from graphgait.cli.messages import notes_to, shows_bars
from graphgait.graph.summary import facts
from graphgait.io import output as outputs
from graphgait.io.graphs import read_with_count, told
from graphgait.io.npy import read_ids
from graphgait.io.reading import ReadOptions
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
def info(edges: str, graph_file: ReadOptions) -> None:
    """Print what a graph file holds, and a walk length that suits it."""
    notes: list[str] = []
    with notes_to(notes.append):
        reading = read_with_count(edges, graph_file)
    click.echo(
        "\n".join(
            [
                *facts(reading.graph, reading.listed),
                *(note.removeprefix(f"{edges}: ") for note in notes),
            ]
        )
    )
    length = anonymous.suggested_length(reading.graph)
    usable = int(np.clip(round(length), 2, _native.MAX_PATTERN_LENGTH))
    click.echo(f"suggested walk length: {usable} (GraLSP's Eq. 4 gives {length:.1f})")


@click.command()
@click.argument("edges")
@common.output_option("A .gg file.")
@common.graph_options
def convert(edges: str, output: str, graph_file: ReadOptions) -> None:
    """Store a graph in graphgait's own format, which opens at once and can be shared."""
    if Path(output).suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{output}: convert writes graphgait's own format; name the file .gg")
    common.protect([output], [edges, graph_file.nodes])
    check_writable(output)
    told(edges, graph_file).save(output)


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
        @click.option("--temporal", is_flag=True, help="Each step is strictly later than the last.")
        @click.option(
            "--metapath",
            metavar="A,~B",
            help="Relations that the steps follow in turn; ~ is backwards.",
        )
        @common.seed_option
        @common.threads_option
        @common.ray_options
        @click.option("--shard-size", type=int, help="Starts in a shard.")
        @common.graph_options
        def command(
            edges: str,
            output: str,
            graph_file: ReadOptions,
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
            g = told(edges, graph_file)
            law["starts"] = None if starts is None else g.numbers(read_ids(starts))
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
                    verbose=shows_bars(),
                )
            else:
                write(WalkPlan(g, **law, num_threads=threads), output)

        return command

    return decorate


@_walk_command(outputs.WALK_FORMATS)
def walks(plan: WalkPlan, output: str) -> None:
    """Write random walks: node numbers as .npy, or ids as Parquet or as a text corpus."""
    out = outputs.Output(output, plan.graph.nodes, outputs.WALK_FORMATS)
    blocks = progress.of_rows("walks", plan.blocks(), plan.num_rows)
    outputs.write_walks(out, (plan.num_rows, plan.length), blocks, plan.threads)


@_walk_command(outputs.PATTERN_FORMATS)
def patterns(plan: WalkPlan, output: str) -> None:
    """Write each node's distribution of anonymous walks."""
    catalog = _native.patterns(plan.length)
    out = outputs.patterns_output(output, plan.graph.nodes, plan.start_nodes(), catalog)
    blocks = progress.of_rows("patterns", anonymous.distribution_blocks(plan), plan.num_starts)
    outputs.write_patterns(out, plan.start_nodes(), catalog, blocks)


COMMANDS = (walks, patterns, info, convert)
