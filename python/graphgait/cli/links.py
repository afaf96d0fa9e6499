"""The command that predicts links."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

from graphgait._core import checks, threads
from graphgait._core.atomic import check_writable
from graphgait._core.checks import Array
from graphgait._core.messages import listing, warn
from graphgait._core.nodes import Nodes
from graphgait.cli import common
from graphgait.cli.messages import say, shows_bars
from graphgait.data.node_rows import TableOptions
from graphgait.graph import Graph
from graphgait.graph.edge_table import EdgeTable
from graphgait.graph.graph import from_edge_table
from graphgait.graph.views import find_relation
from graphgait.io import features, node_files
from graphgait.io.answers import ANSWER_FORMATS, links_writer
from graphgait.io.graphs import read_pairs, told
from graphgait.io.output import check_format
from graphgait.io.reading import ReadOptions
from graphgait.tasks.links.heuristics import METHODS

if TYPE_CHECKING:
    from graphgait.tasks.links.predictor import LinkPredictor

method_option = click.option(
    "--method", type=click.Choice(METHODS), help="A heuristic in its place. [default: learned]"
)


def _require_fitted_on(g: Graph, model: LinkPredictor) -> None:
    """The stored graph may have more nodes, which came with its features."""
    fitted = model.graph_
    numbers = fitted.nodes.find(g.nodes)
    if numbers.min() >= 0:
        src, dst = g.arcs()
        same = fitted.with_edges(numbers[src], numbers[dst])
        if np.array_equal(same.indptr, fitted.indptr) and np.array_equal(
            same.indices, fitted.indices
        ):
            return
    raise ValueError(
        "a stored model answers for the graph of its fit, and this is another; fit again, or give "
        "the new rows alone with --update"
    )


def _check_usage(given: dict[str, Any]) -> None:
    """Refuses options that do not go together. `given` has all by their names in Python."""

    def has(*names: str) -> bool:
        return any(given[name] not in (None, (), {}) and given[name] is not False for name in names)

    questions = sum(map(has, ("k", "top", "pairs")))
    only_updates = has("save_model") and has("update", "new_features") and not has("output")
    faults = {
        "give one of -k, --top and --pairs": questions != (0 if only_updates else 1),
        "Missing option '-o' / '--output'.": not (has("output") or only_updates),
        "Missing argument 'EDGES'.": not has("edges", "load_model"),
        "--node, --basket, --similar, --repeats, --among and --exclude-pairs go with -k": not has(
            "k"
        )
        and has("chosen", "basket", "similar", "among", "exclude_pairs", "repeats"),
        "--reasons is for links between nodes, and not for --basket or --similar": (
            has("reasons") and has("basket", "similar")
        ),
        "--load-model fits nothing, so it takes no --method, --seed, --examples or --features; "
        "new nodes' features go in --new-features": has("load_model")
        and has("method", "seed", "feature_files", "examples"),
        "--ray and --address go with -k, and not with --basket": has("ray", "address")
        and (has("basket") or not has("k")),
        "--shard-size goes with --ray": has("shard_size") and not has("ray", "address"),
        "--nodes belongs to EDGES; choose a stored model's nodes with --node": (
            given["graph_file"].nodes and not has("edges")
        ),
    }
    for message in (message for message, is_fault in faults.items() if is_fault):
        raise click.UsageError(message)
    for name, flag in (("k", "-k"), ("top", "--top")):
        checks.count(flag, 1 if given[name] is None else given[name])


def _scores_or_blanks(
    model: LinkPredictor, named: Nodes, pairs: Array, relation: str | None
) -> tuple[Array, Array]:
    """The pairs in the model's numbers, and their scores; -1 and NaN for an unknown node."""
    numbers = model.graph_.nodes.find(named)
    if unknown := named[numbers < 0].keys().tolist():
        warn(f"pairs with unknown ids get no score: {listing(unknown, 3)}")
    pairs = numbers[pairs]
    is_known, scores = (pairs >= 0).all(axis=1), np.full(len(pairs), np.nan, np.float32)
    scores[is_known] = model.score_pairs(pairs[is_known], relation)
    return pairs, scores


def _mention_repeats(g: Graph, model: LinkPredictor) -> None:
    if model.uses_times_ and g.edge_table:
        share = 1 - g.num_edges / len(g.edge_table)
        say(f"{share:.0%} of the events repeat a pair; only --repeats proposes those again")


@click.command()
@click.argument("edges", required=False)
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help=".csv or .parquet: two ids and a score. With --ray, a folder.",
)
@click.option("-k", "--k", type=int, help="The best new links of each node; with two sides, user.")
@click.option("--node", "chosen", metavar="ID", multiple=True, help="With -k, only this node's.")
@click.option(
    "--basket", metavar="ID", multiple=True, help="With -k, for a new node with these links."
)
@click.option(
    "--similar", is_flag=True, help="With -k, the most alike nodes; with two sides, items."
)
@click.option("--among", metavar="FILE", help="With -k, answer only with the ids in this list.")
@click.option("--exclude-pairs", metavar="FILE", help="With -k, pairs that are no answers.")
@click.option("--repeats", is_flag=True, help="With -k and times, earlier targets may come again.")
@click.option("--predict", metavar="RELATION", help="The one relation to predict; ~ is backwards.")
@click.option("--examples", metavar="FILE", help="Links like those to find, to learn from.")
@click.option("--top", type=int, help="The best new links of the whole graph.")
@click.option("--pairs", metavar="FILE", help="The scores of the pairs in this edge list.")
@click.option("--reasons", is_flag=True, help="Add each pair's strongest paths and signals.")
@click.option("--update", metavar="FILE", multiple=True, help="More edges, to take in untrained.")
@click.option(
    "--new-features",
    metavar="[TYPE=]FILE",
    multiple=True,
    callback=lambda _, __, files: common.files_by_type(files),
    help="The features of new or changed nodes, to take in untrained.",
)
@method_option
@common.feature_options
@common.table_options
@common.seed_option
@common.threads_option
@common.ray_options
@click.option("--shard-size", type=int, help="With --ray, the nodes in a shard.")
@click.option("--save-model", metavar="FILE", help="Also store the fitted model, with its graph.")
@click.option("--load-model", metavar="FILE", help="Ask a stored model; EDGES is then not needed.")
@common.graph_options
def links(
    output: str | None,
    save_model: str | None,
    graph_file: ReadOptions,
    table_file: TableOptions,
    **given: Any,
) -> None:
    """Rank the links that a graph lacks, or recommend items to users."""
    from graphgait.tasks.links import frames, reasons
    from graphgait.tasks.links.predictor import LinkPredictor

    _check_usage(given | {"output": output, "save_model": save_model, "graph_file": graph_file})
    edges, stored, feature_files = given["edges"], given["load_model"], given["feature_files"]
    common.require_a_table(feature_files, given["new_features"])
    inputs = [given[name] for name in ("edges", "pairs", "among", "exclude_pairs", "examples")]
    inputs += [*given["update"], *feature_files.values(), *given["new_features"].values()]
    inputs += [graph_file.nodes, table_file.ids]
    common.protect([output, save_model], inputs)
    # An updated model holds all that the stored one did, so it may take its place.
    is_updated = given["update"] or given["new_features"]
    common.protect([output, None if is_updated else save_model], [stored])
    on_ray = given["ray"] or given["address"]
    if output and on_ray:
        from graphgait.cluster.shards import earlier_manifest

        earlier_seed = earlier_manifest(Path(output)).get("seed")
        given["seed"] = earlier_seed if given["seed"] is None else given["seed"]
    elif output:
        check_format(output, ANSWER_FORMATS)
    if save_model:
        check_writable(save_model)

    model = LinkPredictor(method=given["method"] or "learned", seed=given["seed"])
    model = LinkPredictor.load(stored) if stored else model
    model.set_params(verbose=shows_bars(), num_threads=given["threads"]).check_parameters()
    g, x = told(edges, graph_file) if edges else model.graph_, None
    table_file = common.for_tables(table_file, graph_file)
    if stored and edges:
        _require_fitted_on(g, model)
    elif not stored:
        g, x = features.features_of(g, feature_files, table_file)
    # The other files are read before the fit, so that a fault in them costs no wait.
    as_fitted = replace(
        graph_file, nodes=None, directed=g.directed, bipartite=g.num_left is not None
    )
    more_edges = [told(path, as_fitted) for path in given["update"]]
    more_x = {
        t: node_files.read_table(path, table_file) for t, path in given["new_features"].items()
    }
    asked, excluded = (
        path and read_pairs(path, g, graph_file.encoding)
        for path in (given["pairs"], given["exclude_pairs"])
    )
    among = given["among"] and node_files.read_id_list(given["among"], g.nodes)
    relation = given["predict"]
    if relation is not None:
        find_relation(model.state_.index.relations if stored else g.relations, relation)
    if output and not on_ray:
        links_writer(output, g.nodes, g.num_left is not None)
    if not stored:
        model.fit(g, x, examples=given["examples"] and told(given["examples"], as_fitted))
        if given["k"] and not given["repeats"]:
            _mention_repeats(g, model)
    for number, rows in enumerate(more_edges or [None] * bool(more_x)):
        model.update(rows, None if number else more_x)

    barred = excluded and from_edge_table(EdgeTable(excluded[0], *excluded[1].T))
    question = frames.Question(
        given["k"], given["chosen"] or None, table_file.type, among, barred,
        given["basket"] or None, given["similar"], given["repeats"], relation,
    )  # fmt: skip
    if output and on_ray:
        from graphgait import cluster

        options = {name: given[name] for name in ("reasons", "address", "shard_size")}
        parts = cluster.links(
            model, output, **options, num_threads=given["threads"], **question._asdict()
        )
        say(f"{output}: {len(parts):,} shards, seed {model.seed_}")
    elif output:
        state, nodes = model.state_, model.state_.nodes
        if given["k"]:
            found = frames.answer(model, state, question)
            pairs, ends, scores = found.pairs, found.ends, found.scores
        elif asked:
            (pairs, scores), nodes = _scores_or_blanks(model, *asked, relation), asked[0]
            ends = frames.pair_columns(state, asked[1])
        else:
            pairs, scores = model.top_pairs(given["top"], None, relation)
            ends = frames.pair_columns(state, pairs)
        with threads.using(model.num_threads):
            texts = reasons.texts(state, pairs, relation) if given["reasons"] else None
        links_writer(output, nodes, state.index.bipartite)(ends, scores, texts)
        say(f"{output}: {len(scores):,} pairs, seed {model.seed_}")
    if save_model:
        model.save(save_model)
