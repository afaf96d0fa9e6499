"""The commands that train: embed and demo."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

import graphgait as gg
from graphgait.cli import common
from graphgait.cli.common import GraphFile, TableFile
from graphgait.io.atomic import check_writable
from graphgait.io.output import embeddings_writer

_MODELS = {"default": "Embedder", "gralsp": "GraLSP", "mlgcl": "MLGCL"}

model_options = common.options(
    click.option("--features", metavar="FILE", help="A table with a row for each node."),
    click.option("--model", type=click.Choice(list(_MODELS)), help="[default: default]"),
    click.option("--dim", type=int, help="The embeddings' width."),
    click.option("--epochs", type=int, help="Training steps."),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        help="Any other parameter of the model.",
    ),
    click.option("--device", default="auto"),
    common.table_options,
)


def make_model(model: str | None, settings: tuple[str, ...], **given: Any) -> Any:
    parameters = {name: value for name, value in given.items() if value is not None}
    for setting in settings:
        name, _, text = setting.partition("=")
        try:
            parameters[name] = json.loads(text.lower().replace("none", "null"))
        except json.JSONDecodeError:
            parameters[name] = text
    estimator = getattr(gg, _MODELS[model or "default"])().set_params(**parameters)
    estimator._check_parameters()
    return estimator


@contextmanager
def _process_group() -> Iterator[bool]:
    """Joins the other processes if torchrun started several."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or "TORCHELASTIC_RUN_ID" not in os.environ:
        yield False
        return
    import torch

    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    torch.distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
    )
    try:
        yield True
    finally:
        torch.distributed.destroy_process_group()


@click.command()
@click.argument("edges")
@common.output_option(".npy (with the ids beside it), .npz, .csv, .parquet, or word2vec .txt.")
@model_options
@common.seed_option
@click.option("--save-model", metavar="FILE", help="Also store the fitted model.")
@click.option("--load-model", metavar="FILE", help="Embed with a stored model, without fitting.")
@click.option(
    "--checkpoint", metavar="FILE", help="Keep training's state here, and resume from it."
)
@common.graph_options
def embed(
    edges: str,
    output: str,
    features: str | None,
    graph_file: GraphFile,
    table_file: TableFile,
    save_model: str | None,
    load_model: str | None,
    checkpoint: str | None,
    device: str,
    **model: Any,
) -> None:
    """Embed the nodes of a graph, with or without features."""
    common.protect(
        [output, save_model, checkpoint],
        [edges, features, load_model, graph_file.nodes, table_file.ids],
    )
    if load_model and any(value not in (None, ()) for value in (*model.values(), checkpoint)):
        raise click.UsageError(
            "--load-model fits nothing, so it takes no options of a model or its training"
        )
    for path in filter(None, (output, save_model)):
        check_writable(path)
    g, x = table_file.join(features, graph_file.load(edges), graph_file.comments)
    write = embeddings_writer(output, g.ids)
    estimator = (
        gg.load_model(load_model, device) if load_model else make_model(**model, device=device)
    )
    with _process_group() as distributed:
        estimator.set_params(verbose=not common.is_quiet(), distributed=distributed)
        if os.environ.get("RANK", "0") != "0" and distributed:
            if not load_model:
                estimator.fit(g, x, checkpoint=checkpoint)
            return
        z = (
            estimator.transform(g, x)
            if load_model
            else estimator.fit_transform(g, x, checkpoint=checkpoint)
        )
    write(z)
    if save_model:
        estimator.save(save_model)
    if hasattr(estimator, "report_"):
        common.say(describe(estimator.report_))
    common.say(f"{output}: {z.shape[0]:,} embeddings of width {z.shape[1]}, seed {estimator.seed_}")


def describe(report: dict[str, float]) -> str:
    from graphgait.estimators.embedder import Weights

    shares = ", ".join(f"{part} {share:.0%}" for part in Weights._fields if (share := report[part]))
    return (
        f"homophily {report['homophily']:.2f}; chose {shares}"
        if "homophily" in report
        else f"no features; chose {shares}"
    )


@click.command()
@click.option("--seed", default=0)
def demo(seed: int) -> None:
    """Embed two built-in graphs and score the results."""
    from graphgait import evaluation, synthetic

    triads, kinds = synthetic.triad_graph(100)
    for title, (g, x, y) in {
        "GraLSP's triad graph G(100): is a node among closed or open triads?": (
            triads,
            None,
            kinds,
        ),
        "A planted partition with noisy features: which of 8 classes?": synthetic.planted_partition(
            5000, 25_000, 8, seed=seed
        ),
    }.items():
        click.echo(f"{title}\n  {g.num_nodes:,} nodes, {g.num_edges:,} edges")
        model, started = gg.Embedder(seed=seed), time.perf_counter()
        z = model.fit_transform(g, x)
        click.echo(
            f"  embedded in {time.perf_counter() - started:.1f} s; {describe(model.report_)}"
        )
        for name, rows in {"raw features": x, "embeddings": z}.items():
            if rows is not None:
                scores = evaluation.node_classification(rows, y, runs=5, seed=seed)
                mean, spread = scores.mean("accuracy"), scores.std("accuracy")
                click.echo(f"  {name}: accuracy {mean:.3f} +/- {spread:.3f}")
    click.echo(f"protocol: {scores.protocol}")


COMMANDS = (embed, demo)
