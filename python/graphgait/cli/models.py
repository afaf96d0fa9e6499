"""The command that embeds, and the options of its models."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from graphgait._core import workspace
from graphgait._core.atomic import check_writable
from graphgait.cli import common
from graphgait.cli.messages import say, shows_bars
from graphgait.data.node_rows import TableOptions
from graphgait.io import features
from graphgait.io.graphs import told
from graphgait.io.output import EMBEDDING_FORMATS, check_format, embeddings_writer
from graphgait.io.reading import ReadOptions
from graphgait.models import registry

_MODELS = {entry.option: name for name, entry in registry.EMBEDDINGS.items()}

model_options = common.options(
    click.option("--model", type=click.Choice(list(_MODELS)), help="[default: default]"),
    click.option("--dim", type=int, help="The embeddings' width."),
    click.option(
        "--parts", metavar="A,B", help="The default model's parts, such as position,role."
    ),
    click.option("--epochs", type=int, help="Training steps."),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        help="Any other parameter of the model.",
    ),
    click.option("--device", default="auto", help="Where GraLSP and MLGCL run."),
    common.threads_option,
    common.feature_options,
    common.table_options,
)


def make_model(model: str | None, settings: tuple[str, ...], **given: Any) -> Any:
    """The unfitted model that the options describe."""
    parameters = {name: value for name, value in given.items() if value is not None}
    for setting in settings:
        name, _, text = setting.partition("=")
        try:
            parameters[name] = json.loads(text.lower().replace("none", "null"))
        except json.JSONDecodeError:
            parameters[name] = text
    return registry.model_class(_MODELS[model or "default"])().set_params(**parameters)


def ready(estimator: Any, device: str, threads: int | None) -> Any:
    """The model, checked and set to run as the options say."""
    if device != "auto" and (device != "cpu" or "device" in estimator.run_only):
        estimator.set_params(device=device)  # an error for a model that only uses the CPU
    estimator.set_params(verbose=shows_bars(), num_threads=threads or estimator.num_threads)
    estimator.check_parameters()
    return estimator


def _is_one_of_several() -> bool:
    return int(os.environ.get("WORLD_SIZE", "1")) > 1 and "TORCHELASTIC_RUN_ID" in os.environ


@contextmanager
def _sharing_the_training(estimator: Any) -> Iterator[bool]:
    """Joins the other processes if torchrun started several, and says whether it did."""
    if not (_is_one_of_several() and "distributed" in estimator.run_only):
        yield False
        return
    import torch

    from graphgait.models.neural.task import backend_for

    torch.distributed.init_process_group(backend_for(estimator.device))
    estimator.set_params(distributed=True)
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
@common.same_nodes_option
@click.option(
    "--checkpoint", metavar="FILE", help="Keep training's state here, and resume from it."
)
@click.option(
    "--align-to", metavar="FILE", help="Rotate the new fit onto this stored model's rows."
)
@common.memory_option
@common.ray_options
@click.option("--rows-of", metavar="TYPE", help="Write only the nodes of this type.")
@common.graph_options
def embed(
    edges: str,
    output: str,
    feature_files: dict[str | None, str],
    graph_file: ReadOptions,
    table_file: TableOptions,
    save_model: str | None,
    load_model: str | None,
    same_nodes: bool | None,
    checkpoint: str | None,
    align_to: str | None,
    rows_of: str | None,
    memory: str | None,
    ray: bool,
    address: str | None,
    device: str,
    threads: int | None,
    **model: Any,
) -> None:
    """Embed the nodes of a graph, with or without features."""
    inputs = [edges, *feature_files.values(), load_model, graph_file.nodes, table_file.ids]
    common.protect([output, save_model, checkpoint], inputs)
    common.protect([output, checkpoint], [align_to])
    if load_model and any(
        value not in (None, ()) for value in (*model.values(), checkpoint, align_to)
    ):
        raise click.UsageError(
            "--load-model fits nothing, so it takes no options of a model or its training"
        )
    common.check_same_nodes(same_nodes, load_model)
    check_format(output, EMBEDDING_FORMATS)
    if save_model:
        check_writable(save_model)
    estimator = ready(
        registry.load_model(load_model) if load_model else make_model(**model), device, threads
    )
    if (kind := type(estimator).__name__) not in registry.EMBEDDINGS:
        raise ValueError(f"{load_model}: this file holds a {kind}, which does not embed")
    if checkpoint and "distributed" not in estimator.run_only:
        raise click.UsageError("--checkpoint belongs to --model gralsp and --model mlgcl")
    on_ray = bool(ray or address)
    if (memory or on_ray) and kind != "Embedder":
        raise click.UsageError("--memory and --ray belong to the default model")
    if on_ray and (align_to or same_nodes is not None):
        raise click.UsageError("--ray goes with neither --align-to nor --same-nodes")
    if memory:
        estimator.set_params(memory=memory).check_parameters()
    fitting: dict[str, Any] = {"checkpoint": checkpoint} if checkpoint else {}
    if align_to:
        fitting["align_to"] = registry.load_model(align_to, device)
    common.require_a_table(feature_files)
    g, x = features.features_of(
        told(edges, graph_file), feature_files, common.for_tables(table_file, graph_file)
    )
    rows = slice(None) if rows_of is None else slice((own := g.nodes_of(rows_of)).start, own.stop)
    write = embeddings_writer(output, g.nodes if rows_of is None else g.nodes[rows])
    beside_the_output = workspace.configured(folder=Path(output).resolve().parent)
    with _sharing_the_training(estimator) as shared, beside_the_output:
        if _is_one_of_several() and os.environ.get("RANK", "0") != "0":
            if shared and not load_model:
                estimator.fit(g, x, **fitting)
            return
        if on_ray:
            from graphgait.cluster import embedding

            graph, table = estimator._inputs(g, x)
            z = embedding.embedded(estimator, graph, table, output, address)
        elif load_model:
            z = estimator.transform(g, x, same_nodes=same_nodes)
        else:
            z = estimator.fit_transform(g, x, **fitting)
    write(z := z[rows])
    if save_model:
        estimator.save(save_model)
    if on_ray:
        shutil.rmtree(embedding.work_folder(output))
    if hasattr(estimator, "report_"):
        say(describe(estimator.report_))
    say(f"{output}: {z.shape[0]:,} embeddings of width {z.shape[1]}, seed {estimator.seed_}")


def describe(report: dict[str, float]) -> str:
    """An `Embedder`'s report in a line."""
    from graphgait.features.nodes import PARTS

    shares = ", ".join(f"{part} {report[part]:.0%}" for part in PARTS if report.get(part))
    found = f"homophily {report['homophily']:.2f}" if "homophily" in report else "no features"
    return f"{found}; parts: {shares}"
