"""Options that the commands share."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from graphgait._core.messages import about
from graphgait._core.nodes import SIDES
from graphgait.cli.messages import quiet_option
from graphgait.data.node_rows import TableOptions
from graphgait.io.graphs import FORMATS
from graphgait.io.manifest import files_named_in
from graphgait.io.npy import ids_path
from graphgait.io.reading import ReadOptions

Command = Callable[..., Any]


def options(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


seed_option = click.option("--seed", type=int, help="By default fresh entropy.")
threads_option = click.option("--threads", type=int, help="By default all available cores.")
memory_option = click.option(
    "--memory", metavar="SIZE", help="A budget such as 8GB. What does not fit is kept on disk."
)
same_nodes_option = click.option(
    "--same-nodes/--no-same-nodes",
    default=None,
    help="With --load-model: whether an id names the same node as in the fit. By default it does.",
)


def check_same_nodes(same_nodes: bool | None, load_model: str | None) -> None:
    """Refuses the option where it could change nothing."""
    if same_nodes is not None and load_model is None:
        raise click.UsageError("--same-nodes and --no-same-nodes belong to --load-model")


def output_option(formats: str) -> Callable[[Command], Command]:
    """`-o`, with the formats as its help."""
    return click.option("-o", "--output", required=True, metavar="OUT", help=formats)


def _is_standard_input(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno()))
    except OSError, AttributeError:  # no such file, or no real standard input
        return False


def protect(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuses to write over an input, or to write two outputs to one file."""

    def files(paths: Iterable[str | None]) -> list[Path]:
        given = [Path(path) for path in paths if path and path != "-"]
        beside = [ids_path(path) for path in given if path.suffix.lower() == ".npy"]
        return [path.resolve() for path in given + beside]

    inputs = list(inputs)
    for path in (Path(path) for path in list(inputs) if path and path.lower().endswith(".toml")):
        with about(path):
            inputs += map(str, files_named_in(path))
    taken = [path for path in files(inputs) if path.exists()]
    for path in files(outputs):
        is_same = path.exists() and any(p.exists() and p.samefile(path) for p in taken)
        is_part = path.exists() and not set(path.parents).isdisjoint(taken)  # of a Parquet folder
        if path in taken or is_same or is_part or ("-" in inputs and _is_standard_input(path)):
            raise ValueError(
                f"{path} would be overwritten, but this command also reads or writes it"
            )
        taken.append(path)


def is_any_given(*names: str) -> bool:
    """Whether the command line sets one of these parameters."""
    source = click.get_current_context().get_parameter_source
    return any(source(name) is ParameterSource.COMMANDLINE for name in names)


def _bundled(
    name: str, make: Callable[..., Any], *decorators: Callable[[Command], Command]
) -> Callable[[Command], Command]:
    """Options that reach the command as the one value that `make` gives for them."""

    def decorate(command: Command) -> Command:
        parameters = options(*decorators)(lambda: None).__click_params__  # type: ignore[attr-defined]

        @functools.wraps(command)
        def bundle(**given: Any) -> Any:
            own = {p.name: given.pop(p.name) for p in parameters if p.expose_value}
            return command(**given, **{name: make(**own)})

        return options(*decorators)(bundle)

    return decorate


def _with_refusals(given: dict[str, Any]) -> dict[str, Any]:
    """`--no-weight` is `weight=False`, and likewise for the other columns."""
    refused = {name.removeprefix("no_") for name in given if name.startswith("no_") and given[name]}
    for name in (name for name in refused if given[name] is not None):
        raise click.UsageError(f"give either --{name} or --no-{name}".replace("_", "-"))
    return {k: False if k in refused else v for k, v in given.items() if not k.startswith("no_")}


def _column(flag: str, help: str, refusal: str | None = None) -> Callable[[Command], Command]:
    """An option that names a column, and perhaps one that says that there is none."""
    chosen = click.option(f"--{flag}", metavar="COLUMN", help=help)
    return (
        options(chosen, click.option(f"--no-{flag}", is_flag=True, help=refusal))
        if refusal
        else chosen
    )


def _columns(flag: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        f"--{flag}", metavar="COLUMN", multiple=True, help=f"{help} Repeat it for several."
    )


text_options = options(
    click.option(
        "--comments/--no-comments", default=None, help="Whether lines like #a,#b are comments."
    ),
    click.option(
        "--encoding", metavar="NAME", help="That of text which is not UTF-8, such as latin-1."
    ),
    click.option(
        "--date-format",
        metavar="FORMAT",
        help="That of dates which are not ISO's, such as %d/%m/%Y.",
    ),
)


def _read_options(edge_features: tuple[str, ...], **given: Any) -> ReadOptions:
    listed = [name for names in edge_features for name in names.split(",")]
    return ReadOptions(**_with_refusals(given), edge_features=tuple(listed))


graph_options = _bundled(
    "graph_file",
    _read_options,
    click.option(
        "--directed/--undirected", default=None, help="By default what the file declares."
    ),
    _column("source", "The column of each edge's first end: a name, or a number from 0."),
    _column("target", "The column of each edge's second end."),
    _column("weight", "The column of weights.", "Ignore weights."),
    _column("time", "The column of each row's time.", "Ignore times."),
    _column("relation", "The column of each row's relation.", "Ignore relations."),
    _columns("edge-features", "Another column to keep for each row."),
    click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    click.option(
        "--bipartite/--no-bipartite",
        default=None,
        help="Whether the two ends are two kinds of node.",
    ),
    click.option("--format", type=click.Choice(FORMATS), help="By default told from the file."),
    click.option(
        "--nodes", metavar="FILE", help="Ids, one a line, that are nodes even without edges."
    ),
    text_options,
    quiet_option,
)

table_options = _bundled(
    "table_file",
    lambda side, type, **given: TableOptions(**_with_refusals(given), type=type or side),
    click.option("--ids", metavar="FILE", help="The ids of the features' rows, one a line."),
    _column(
        "id-column",
        "The column of ids in the features or labels.",
        "The features have no column of ids.",
    ),
    _columns("exclude", "A column that is not a feature."),
    _columns("categories", "A column of categories, whatever it looks like."),
    click.option("--type", metavar="NAME", help="The type of node that the table's ids belong to."),
    click.option("--side", type=click.Choice(SIDES), help="The same, for a bipartite graph."),
)


def for_tables(
    table_file: TableOptions, graph_file: ReadOptions, labels: LabelFile | None = None
) -> TableOptions:
    """The options for tables of nodes, with those that they share with the edges and the labels."""
    shared = {name: getattr(graph_file, name) for name in ("comments", "encoding", "date_format")}
    own = {} if labels is None else {"column": labels.column, "separator": labels.separator}
    return replace(table_file, **shared, **own)  # type: ignore[arg-type]


def require_a_table(*paths: object) -> None:
    """Refuses the options for a table of nodes if the command is given none."""
    if not any(paths) and is_any_given("ids", "id_column", "no_id_column", "exclude", "categories"):
        raise click.UsageError(
            "--ids, --id-column, --exclude and --categories belong to --features"
        )


def files_by_type(
    features: tuple[str, ...], left_features: str | None = None, right_features: str | None = None
) -> dict[str | None, str]:
    """Each file by its type of node, or under None."""
    files: list[tuple[str | None, str | None]] = [
        ("left", left_features),
        ("right", right_features),
    ]
    for value in features:
        type, is_typed, path = value.partition("=")
        files.append((type, path) if is_typed and not Path(value).exists() else (None, value))
    found = {type: path for type, path in files if path}
    if len(found) < sum(bool(path) for _, path in files) or (None in found and len(found) > 1):
        raise click.UsageError("give either one file of features, or one for each type of node")
    return found


feature_options = _bundled(
    "feature_files",
    files_by_type,
    click.option(
        "--features",
        metavar="[TYPE=]FILE",
        multiple=True,
        help="A table with a row for each node, or one for each type.",
    ),
    click.option(
        "--left-features", metavar="FILE", help="The same, for a bipartite graph's first side."
    ),
    click.option("--right-features", metavar="FILE", help="And for its second."),
)


class LabelFile(NamedTuple):
    """The options that name the labels."""

    path: str | None
    column: str | None
    separator: str | None


def _label_file(labels: str | None, column: str | None, separator: str | None) -> LabelFile:
    if labels is None and (column, separator) != (None, None):
        raise click.UsageError("--column and --separator belong to --labels")
    return LabelFile(labels, column, separator)


label_options = _bundled(
    "labels",
    _label_file,
    click.option("--labels", metavar="FILE", help="A table of ids and labels."),
    click.option("--column", help="The labels' column, by name or number from 0; -1 is the last."),
    click.option(
        "--separator",
        metavar="SIGN",
        help="What stands between several labels in one cell. [default: a vertical bar]",
    ),
)


ray_options = options(
    click.option("--ray", is_flag=True, help="Share the work among Ray workers. A rerun resumes."),
    click.option("--address", help="A Ray cluster's address; by default a local Ray is started."),
)
