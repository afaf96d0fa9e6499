"""How much room the parts take, estimated before any is made."""

from contextlib import AbstractContextManager

from graphgait._core import checks, workspace
from graphgait.data.table import Categories, Table
from graphgait.features.nodes.weights import FEATURELESS_DIM, MAX_DIM
from graphgait.graph import Graph


def peak_bytes(g: Graph, table: Table | None, dim: int | None, has_result: bool) -> float:
    """About the most that the matrices with a row for each node take at one time."""
    groups = table.columns if table is not None else ()
    given = sum(len(c.levels) if isinstance(c, Categories) else c.values.shape[1] for c in groups)
    columns, directions = min(given, max(dim or 0, MAX_DIM)), 2 if g.directed else 1
    may_be_counts = any(isinstance(c, Categories) or checks.is_sparse(c.values) for c in groups)
    # Features and the result have 4 bytes for a value, and the other parts 2.
    features = 4 * columns * (2 if may_be_counts else 1)
    of_features = directions * min(2 * columns, 256) + min(columns, 128)
    of_links = directions * 64 + 48 + (128 if columns else dim or FEATURELESS_DIM)
    of_edges = 0 if g.edge_table is None else 256
    parts = of_features + of_links + of_edges
    result = dim or min(columns + parts, MAX_DIM if columns else FEATURELESS_DIM)
    walk_shares = 2 * (max(256, dim or 0) + 32)  # freed before the result is made
    return float(g.num_nodes) * (features + 2 * parts + max(walk_shares, 4 * result * has_result))


def least_bytes(g: Graph) -> float:
    """About the memory that is needed even with those matrices on disk: for smoothing one panel of
    columns, or for the coarser graphs of Louvain's method; and for some vectors."""
    return max(192.0 * g.num_nodes, 8.0 * len(g.indices)) + 80.0 * g.num_nodes


def workspace_for(
    g: Graph, table: Table | None, dim: int | None, has_result: bool
) -> AbstractContextManager[None]:
    """Keeps the block's parts on disk if memory is short."""
    return workspace.for_job(g.num_nodes, peak_bytes(g, table, dim, has_result), least_bytes(g))
