"""The command that predicts classes."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from graphgait._core.atomic import check_writable
from graphgait.cli import common
from graphgait.cli.common import LabelFile
from graphgait.cli.messages import say, shows_bars
from graphgait.data.node_rows import TableOptions
from graphgait.graph import Graph
from graphgait.io import features
from graphgait.io.answers import ANSWER_FORMATS, nodes_writer
from graphgait.io.graphs import told
from graphgait.io.output import check_format
from graphgait.io.reading import ReadOptions

if TYPE_CHECKING:
    from graphgait.tasks.nodes.model import NodeModel


class NodeJob(NamedTuple):
    """The options that `classify` and `regress` share."""

    edges: str
    labels: LabelFile
    held_out: bool
    seed: int | None
    threads: int | None
    memory: str | None
    save_model: str | None
    load_model: str | None
    same_nodes: bool | None
    feature_files: dict[str | None, str]
    graph_file: ReadOptions

    def start[Model: NodeModel](
        self, kind: type[Model], output: str, table_file: TableOptions
    ) -> tuple[Model, Graph, TableOptions]:
        """Checks the options. Gives the model, the graph, and the options for its tables."""
        labels, stored, files = self.labels, self.load_model, self.feature_files
        if (labels.path is None) == (stored is None):
            raise click.UsageError("give either --labels, to learn from, or --load-model")
        if stored and self.seed is not None:
            raise click.UsageError("--load-model fits nothing, so it takes no --seed")
        common.require_a_table(files, labels.path)
        common.check_same_nodes(self.same_nodes, stored)
        inputs = [self.edges, labels.path, *files.values(), stored, self.graph_file.nodes]
        common.protect([output, self.save_model], [*inputs, table_file.ids])
        check_format(output, ANSWER_FORMATS)
        if self.save_model:
            check_writable(self.save_model)
        model = kind.load(stored) if stored else kind(seed=self.seed)
        model.set_params(verbose=shows_bars(), num_threads=self.threads, memory=self.memory)
        model.check_parameters()
        g = told(self.edges, self.graph_file)
        return model, g, common.for_tables(table_file, self.graph_file, labels)


def node_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `job` and `table_file`."""

    @functools.wraps(command)
    def bundled(**given: Any) -> None:
        command(job=NodeJob(*map(given.pop, NodeJob._fields)), **given)

    return common.options(
        click.argument("edges"),
        common.label_options,
        click.option(
            "--held-out", is_flag=True, help="Answer for labelled nodes without their labels."
        ),
        common.feature_options,
        common.table_options,
        common.seed_option,
        common.threads_option,
        common.memory_option,
        click.option("--save-model", metavar="FILE", help="Also store the fitted model."),
        click.option(
            "--load-model", metavar="FILE", help="Answer with a stored model and its labels."
        ),
        common.same_nodes_option,
        common.graph_options,
    )(bundled)


def report(model: NodeModel, job: NodeJob, written: str) -> None:
    """Stores the model if that is asked, and says what it knows of itself."""
    if job.save_model:
        model.save(job.save_model)
    say("cross-validated " + ", ".join(f"{k} {v:.3f}" for k, v in model.estimate_.items()))
    say("relies on " + ", ".join(f"{k} {v:.0%}" for k, v in model.reliance_.items() if v))
    say(f"{written}, seed {model.seed_}")


@click.command()
@common.output_option(".csv or .parquet: id, class and confidence.")
@click.option("--probabilities", is_flag=True, help="Also write every class's probability.")
@node_options
def classify(output: str, probabilities: bool, job: NodeJob, table_file: TableOptions) -> None:
    """Predict every node's class from some nodes' labels, or rank them from known positives."""
    from graphgait.tasks.nodes.classifier import NodeClassifier

    model, g, options = job.start(NodeClassifier, output, table_file)
    wanted = {"held_out": job.held_out, "probabilities": probabilities}
    if job.labels.path is None:
        g, x = features.features_of(g, job.feature_files, options)
        write = nodes_writer(output, g.nodes, model.classes_)
        found = model.columns(g, x, same_nodes=job.same_nodes, **wanted)
    else:
        g, x, y = features.labelled_features(g, job.feature_files, job.labels.path, options)
        write = nodes_writer(output, g.nodes, y.classes)
        found = model.fit(g, x, y=y).columns(**wanted)
    count, what = write(*found, model.labelled_types_), "scores" if model.is_ranking_ else "classes"
    report(model, job, f"{output}: the {what} of {count:,} nodes")
