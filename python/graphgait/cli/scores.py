"""The commands that judge and show embeddings: evaluate, plot and dataset."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import click

from graphgait._core.atomic import check_writable, replacing
from graphgait._core.nodes import Nodes, as_nodes
from graphgait.cli import common
from graphgait.cli.common import LabelFile
from graphgait.cli.links import method_option
from graphgait.cli.models import make_model, model_options, ready
from graphgait.data import cells
from graphgait.data.node_rows import TableOptions
from graphgait.io import features
from graphgait.io.graphs import told
from graphgait.io.reading import ReadOptions


@click.command()
@click.argument("path", metavar="INPUT")
@common.label_options
@click.option(
    "--split",
    "splits",
    metavar="FILE",
    multiple=True,
    help="A table of ids and train, val or test. Repeat it for several runs.",
)
@click.option("--train", default=0.8, help="The training share of a random split.")
@click.option("--val", default=0.0, help="Its validation share, of nodes or of edges.")
@click.option("--runs", type=int, help="Random splits. [default: 10; --classify 3, --links 1]")
@click.option("--classify", is_flag=True, help="Score the classifier beside simple baselines.")
@click.option("--regress", is_flag=True, help="The same for the regressor, on numbers as --labels.")
@click.option("--links", is_flag=True, help="Score link prediction beside simple baselines.")
@click.option("--hold-out", default=0.1, help="The share of edges held out for --links.")
@click.option("-k", "--k", default=20, help="The length of each node's list for --links.")
@click.option("--forecast", is_flag=True, help="With --links and times, score repeats too.")
@click.option("--cutoff", metavar="TIME", help="The same, with the future from this time on.")
@click.option("--next-item", is_flag=True, help="The same, for each source's last event.")
@click.option("--stream", is_flag=True, help="With --links and times, rank each event as it comes.")
@click.option("--by-relation", is_flag=True, help="With --links, predict each relation apart.")
@click.option("--test", metavar="FILE", help="The same, for the triples in this file.")
@method_option
@click.option("--seed", default=0)
@click.option("--json", "as_json", is_flag=True, help="Print every run's scores as JSON.")
@model_options
@common.graph_options
def evaluate(
    path: str,
    labels: LabelFile,
    splits: tuple[str, ...],
    train: float,
    val: float,
    runs: int | None,
    classify: bool,
    regress: bool,
    links: bool,
    hold_out: float,
    k: int,
    forecast: bool,
    cutoff: str | None,
    next_item: bool,
    stream: bool,
    by_relation: bool,
    test: str | None,
    method: str | None,
    seed: int,
    as_json: bool,
    feature_files: dict[str | None, str],
    device: str,
    threads: int | None,
    graph_file: ReadOptions,
    table_file: TableOptions,
    **model: Any,
) -> None:
    """Score node classification from embeddings and --labels.

    With --classify, INPUT is a graph instead, and `classify` is scored. With --links it is a graph
    too: edges are held out, and `links` must find them; or, with --model, its inner products.
    If the graph has times, those are the newest edges.
    """
    if links == (labels.path is not None):
        raise click.UsageError("give either --labels, for node classification, or --links")
    embeds = any(value not in (None, ()) for value in model.values())
    if not links and common.is_any_given("method", "hold_out", "k"):
        raise click.UsageError("--method, --hold-out and -k belong to --links")
    if links and common.is_any_given("splits", "train"):
        raise click.UsageError("--split and --train belong to --labels")
    forecast = forecast or next_item or cutoff is not None
    by_relation = by_relation or test is not None
    if by_relation and (forecast or stream or common.is_any_given("k")):
        raise click.UsageError("--by-relation and --test go with no -k and no forecast")
    if stream and (forecast or common.is_any_given("k")):
        raise click.UsageError("--stream goes with no -k and no other kind of forecast")
    if (forecast or stream or by_relation) and (
        not links or embeds or common.is_any_given("method", "val", "runs")
    ):
        raise click.UsageError(
            "this protocol takes --links, and no --method, --val, --runs or model"
        )
    if method and embeds:
        raise click.UsageError("give either --method or the options of a model")
    if (classify or regress) and (links or embeds or (classify and regress)):
        raise click.UsageError("--classify or --regress takes --labels, and no options of a model")
    if not (links or classify or regress) and (feature_files or model["model"]):
        raise click.UsageError(
            "--features and --model belong to --classify or --links; INPUT is already embedded"
        )
    from graphgait import evaluation

    def given(nodes: Nodes) -> list[evaluation.Split] | None:
        parts = (features.read_split(split, nodes, table_file.type) for split in splits)
        return [evaluation.Split(*own) for own in parts] or None

    common.require_a_table(feature_files, labels.path)
    options = common.for_tables(table_file, graph_file, labels)
    if by_relation:
        g, x = features.features_of(told(path, graph_file), feature_files, options)
        triples = told(test, dataclasses.replace(graph_file, nodes=None)) if test else None
        scores = evaluation.score_relations(
            g, x, test=triples, share=hold_out, seed=seed, num_threads=threads
        )
    elif stream:
        g, x = features.features_of(told(path, graph_file), feature_files, options)
        shares: dict[str, Any] = (
            {"test": hold_out, "train": 1 - 2 * hold_out} if common.is_any_given("hold_out") else {}
        )
        scores = evaluation.score_stream(g, x, **shares, seed=seed, num_threads=threads)
    elif forecast:
        g, x = features.features_of(told(path, graph_file), feature_files, options)
        moment = cutoff and (cutoff if (value := cells.number(cutoff)) is None else value)
        scores = evaluation.score_forecast(
            g,
            x,
            share=hold_out,
            cutoff=moment,
            next_item=next_item,
            k=k,
            seed=seed,
            num_threads=threads,
        )
    elif labels.path is None:
        estimator = ready(make_model(**model, seed=seed), device, threads) if embeds else None
        g, x = features.features_of(told(path, graph_file), feature_files, options)
        protocol: dict[str, Any] = {"k": k, "seed": seed, "runs": 1 if runs is None else runs}
        if not graph_file.time:
            protocol |= {"share": hold_out, "val": val}
        else:
            whole = g.to_undirected() if embeds else g
            protocol["splits"] = evaluation.split_links_by_time(
                whole, None, hold_out, seed, val=val
            )
        if estimator is None:
            scores = evaluation.score_link_predictor(
                g, x, method=method or "learned", num_threads=threads, **protocol
            )
        else:
            scores = evaluation.link_prediction(
                lambda rest: estimator.fit_transform(rest, x), g, **protocol
            )
    elif classify or regress:
        read = features.labelled_features if classify else features.features_with_numbers
        g, x, y = read(told(path, graph_file), feature_files, labels.path, options)
        scores = (evaluation.score_classifier if classify else evaluation.score_regressor)(
            g,
            x,
            y=y,
            splits=given(g.nodes),
            train=train,
            val=val,
            runs=3 if runs is None else runs,
            seed=seed,
            num_threads=threads,
        )
    else:
        z, y = features.labelled_embeddings(path, labels.path, options)
        scores = evaluation.node_classification(
            z,
            y,
            given(as_nodes(z)),
            train=train,
            val=val,
            runs=10 if runs is None else runs,
            seed=seed,
        )
    click.echo(json.dumps(dataclasses.asdict(scores)) if as_json else scores)


@click.command()
@click.argument("path", metavar="INPUT")
@common.output_option(".png, .svg or .pdf.")
@common.label_options
@click.option("--method", type=click.Choice(["neighbours", "pca", "tsne"]), default="neighbours")
@click.option("--title", help="By default it says what is drawn.")
@click.option("--node", metavar="ID", help="Draw this node's most characteristic anonymous walks.")
@click.option("--length", default=6, help="Nodes in each of those walks.")
@click.option("--seed", default=0)
@common.table_options
@common.graph_options
def plot(
    path: str,
    output: str,
    labels: LabelFile,
    method: str,
    title: str | None,
    node: str | None,
    length: int,
    seed: int,
    graph_file: ReadOptions,
    table_file: TableOptions,
) -> None:
    """Draw embeddings in two dimensions. With --node, INPUT is a graph instead."""
    common.protect([output], [path, labels.path, graph_file.nodes, table_file.ids])
    if (kind := Path(output).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise ValueError(f"{output}: the extension sets the format, and must be .png, .svg or .pdf")
    check_writable(output)
    from graphgait import plot as plots

    options = common.for_tables(table_file, graph_file, labels)
    if node is not None:
        g = told(path, graph_file)
        figure = plots.patterns(
            g, g.numbers([node], options.type)[0], length, title=title, seed=seed
        )
    elif labels.path is None:
        figure = plots.embeddings(
            features.read_rows(path, options), method=method, title=title, seed=seed
        )
    else:
        z, y = features.labelled_embeddings(path, labels.path, options)
        figure = plots.embeddings(z, y, method=method, title=title, seed=seed)
    with replacing(output) as draft:
        figure.savefig(draft, format=kind[1:], dpi=150)


@click.command()
@click.argument("name")
@common.output_option("A new folder for graph.gg, features, labels.txt and any split*.txt.")
@click.option("--root", help="A folder in torch-geometric's layout. Missing data is downloaded.")
def dataset(name: str, output: str, root: str | None) -> None:
    """Export one of the papers' datasets as files for the other commands."""
    import scipy.sparse as sp

    from graphgait import datasets

    folder = Path(output)
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{output} is not empty")
    data = datasets.load(name, root or datasets.DEFAULT_ROOT)
    folder.mkdir(parents=True, exist_ok=True)
    data.graph.save(folder / "graph.gg")
    if data.x is not None:
        with replacing(folder / "features.npz") as draft, draft.open("wb") as file:
            sp.save_npz(file, sp.csr_array(data.x))
    texts = {
        "labels.txt": [
            f"{node} {label}\n" for node, label in zip(data.graph.ids, data.y, strict=True)
        ]
    }
    for number, split in enumerate(data.splits):
        lines = [f"{node} {part}\n" for part, nodes in split._asdict().items() for node in nodes]
        texts[f"split{number or ''}.txt"] = lines
    for file_name, lines in texts.items():
        with replacing(folder / file_name) as draft:
            draft.write_text("".join(lines))


COMMANDS = (evaluate, plot, dataset)
