"""The command that predicts numbers."""

import click
import numpy as np

from graphgait.cli import common
from graphgait.cli.classify import NodeJob, node_options, report
from graphgait.data.node_rows import TableOptions
from graphgait.io import features
from graphgait.io.answers import nodes_writer


@click.command()
@common.output_option(".csv or .parquet: id, value, and its interval.")
@click.option("--level", default=0.9, help="The share of the nodes that the intervals hold.")
@node_options
def regress(output: str, level: float, job: NodeJob, table_file: TableOptions) -> None:
    """Predict every node's number from those of some nodes, given as --labels."""
    from graphgait.tasks.nodes.regressor import NodeRegressor

    if not 0 < level < 1:
        raise click.UsageError("--level must lie between 0 and 1")
    model, g, options = job.start(NodeRegressor, output, table_file)
    if job.labels.path is None:
        g, x = features.features_of(g, job.feature_files, options)
        write = nodes_writer(output, g.nodes)
        columns = model.columns(level, g, x, same_nodes=job.same_nodes, held_out=job.held_out)
    else:
        g, x, y = features.features_with_numbers(g, job.feature_files, job.labels.path, options)
        write = nodes_writer(output, g.nodes)
        columns = model.fit(g, x, y=y).columns(level, held_out=job.held_out)
    count = write(np.arange(g.num_nodes), columns, model.labelled_types_)
    report(model, job, f"{output}: the numbers of {count:,} nodes")
