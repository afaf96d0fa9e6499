"""Features from the graph alone, in near-linear time: where a node sits, and what role it has."""

from __future__ import annotations

import numpy as np

from graphgait import _checks, _native, progress
from graphgait import ids as node_ids
from graphgait._checks import Array
from graphgait.anonymous import distribution_blocks
from graphgait.graph import Graph
from graphgait.linalg import Adjacency, principal_axes, project, propagate, sample_rows, unit_rows
from graphgait.walks import WalkPlan

State = dict[str, Array]

#: The width of the features that stand in for missing ones.
FEATURES_DIM = 160
ROLE_DIM = 24
#: The weight of roles beside positions, whose rows have length 1.
ROLE_WEIGHT = 0.7
#: Long enough to close a triangle or a square, and short enough to have only 15 patterns.
PATTERN_LENGTH = 5
#: Walks of these many steps define a position. The first two steps mostly tell single edges.
POSITION_STEPS = range(3, 13)
_SAMPLE_ROWS = 50_000


def _reduced(
    state: State, name: str, raw: Array, dim: int, rng: np.random.Generator | None
) -> Array:
    """Principal components, which are fitted first if there is a generator.

    Each graph is centred on its own mean: growth shifts every node's degree and reach alike.
    """
    if rng is not None:
        _, variances, axes = principal_axes(sample_rows(raw, _SAMPLE_ROWS, rng), dim, rng)
        # Halfway to equal variances, as factorisations of walk statistics are usually weighted.
        spread = np.sqrt(variances) if name == "position" else variances
        scale = np.sqrt(spread / variances.clip(min=1e-30) / spread.sum().clip(min=1e-12))
        state[f"{name}.axes"] = axes * scale * (variances > 1e-10)
    return project(
        raw, raw.mean(axis=0, dtype=np.float64).astype(np.float32), state[f"{name}.axes"]
    )


def roles(state: State, g: Graph, dim: int = 0, rng: np.random.Generator | None = None) -> Array:
    """Degree and anonymous-walk frequencies, with their means over one and two hops."""
    n, neighbours = g.num_nodes, Adjacency(g, loops=False, mean=True)
    if rng is not None:
        state["role.walks"] = np.array([np.clip(50_000_000 // n, 100, 1000), rng.integers(2**63)])
    walks, seed = state["role.walks"].tolist()
    plan = WalkPlan(g, PATTERN_LENGTH, walks, None, 1, 1, seed, None)
    blocks = progress.of_rows("roles", distribution_blocks(plan), n)
    shares = np.vstack([block.astype(np.float32).sqrt().toarray() for block in blocks])
    own = np.column_stack(
        [np.log1p(np.diff(g.indptr), dtype=np.float32), np.log1p(neighbours.degrees), shares]
    )
    if rng is not None:
        # The degrees weigh as much as all patterns. Sampling noise alone is not scaled up.
        variances = own.var(axis=0, dtype=np.float64)
        noise = np.count_nonzero(variances[2:]) / walks
        groups = np.array([variances[:2].sum() + 0.01, variances[2:].sum() + noise + 1e-6])
        state["role.scale"] = (groups**-0.5).repeat([2, shares.shape[1]]).astype(np.float32)
    own *= state["role.scale"]
    near = neighbours(own)
    return _reduced(state, "role", np.hstack([own, near, neighbours(near)]), dim, rng)


def _choose_landmarks(state: State, g: Graph, dim: int, rng: np.random.Generator) -> None:
    n = g.num_nodes
    columns = min(max(np.clip(2**25 // n, 256, 1024), 2 * dim), n)
    chosen = rng.choice(n, min(max(4 * columns, n // 8), n), replace=False)
    arcs = rng.choice(len(g.indices), min(len(g.indices), 1000), replace=False)
    ends = np.concatenate([g.indptr.searchsorted(arcs, "right") - 1, g.indices[arcs]])
    state["position.columns"] = np.array(columns, np.int64)
    # Ids are matched as they are written, so that any kind of id can be stored.
    for name, nodes in (("landmarks", chosen), ("edges", ends)):
        ids = (
            g.ids[nodes]
            if g.ids.dtype != object
            else node_ids.frozen(node_ids.as_text(g.ids[nodes]))
        )
        state[f"position.{name}"] = node_ids.to_stored(ids)


def is_same_graph(state: State, g: Graph) -> bool:
    """Whether `g` has, by id, most of a sample of the fitted graph's edges."""
    src, dst = node_ids.find(node_ids.from_stored(state["position.edges"]), g.ids).reshape(2, -1)
    kept = [
        j in g.indices[g.indptr[i] : g.indptr[i + 1]]
        for i, j in zip(src, dst, strict=True)
        if i >= 0
    ]
    return sum(kept) >= len(src) / 2


def positions(
    state: State, g: Graph, dim: int = 0, rng: np.random.Generator | None = None
) -> Array:
    """How much likelier than chance a walk from each node is to be at each group of landmarks.

    Its logarithm is the matrix that DeepWalk factorises, narrowed to a fixed number of columns.
    """
    if rng is not None:
        _choose_landmarks(state, g, dim, rng)
    step, count = Adjacency(g, loops=False, mean=True), int(state["position.columns"])
    landmarks = node_ids.find(node_ids.from_stored(state["position.landmarks"]), g.ids)
    columns = np.flatnonzero(landmarks >= 0) % count
    landmarks = landmarks[landmarks >= 0]
    chance = np.bincount(columns, step.degrees[landmarks], count) / (step.degrees.sum() or 1)
    weights = [
        10 * (hop in POSITION_STEPS) / len(POSITION_STEPS) for hop in range(POSITION_STEPS.stop)
    ]

    _native.ensure_memory(4.0 * g.num_nodes * count, "the positions")
    raw = np.empty((g.num_nodes, count), np.float32)
    for first in progress.bar("positions", range(0, count, 64)):
        part = raw[:, first : first + 64]
        mine = (columns >= first) & (columns < first + 64)
        marks = np.zeros(part.shape, np.float32)
        marks[landmarks[mine], columns[mine] - first] = 1 / chance[columns[mine]].clip(min=1e-20)
        np.log1p(propagate(step, marks, weights), out=part)
    return unit_rows(_reduced(state, "position", raw, dim, rng))


def _both(state: State, g: Graph, dim: int = 0, rng: np.random.Generator | None = None) -> Array:
    role = roles(state, g, max(min(ROLE_DIM, dim // 8), 1), rng)
    parts = [positions(state, g, max(dim - role.shape[1], 1), rng), ROLE_WEIGHT * role]
    return np.hstack(parts) / np.float32(np.hypot(1, ROLE_WEIGHT))


def fit(g: Graph, dim: int, rng: np.random.Generator) -> tuple[State, Array]:
    """The state, and up to `dim` (but at least two) columns of positions and roles."""
    state: State = {}
    return state, _both(state, g, _checks.count("dim", dim), rng)


def transform(state: State, g: Graph) -> Array:
    if not is_same_graph(state, g):
        raise ValueError(
            "this model places nodes relative to the graph that it was fitted on, and most of "
            "that graph's edges are missing here (by id); it can embed that graph grown, but an "
            "unrelated one needs a new fit, or a model that was fitted with features"
        )
    return _both(state, g)


def width(state: State) -> int:
    return state["position.axes"].shape[1] + state["role.axes"].shape[1]
