"""A link model's index of its graph: the matrices that its pair features read.

A node has a row in each matrix for each of its *roles*. All nodes have the role `plain`, in the
graph without direction and self-loops. A directed graph's are also a `sender` and a `receiver`.

| Matrix | A node's row |
| --- | --- |
| `arcs`, `reversed_arcs` | Its arcs as given, and those to it |
| `ROLE.links` | Its links, with relative weights |
| `ROLE.degrees` | Its degree, and factors that follow from it |
| `ROLE.scale` | A link's entry in the normalised matrix is its weight times this of both ends |
| `ROLE.two_steps` | The nodes that two steps reach best |
| `ROLE.space`, `ROLE.norm` | Its embeddings, and the length that its spectral row had |
| `ROLE.sums`, `clustering` | Sums over its short walks, and its clustering coefficient |
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphgait import _native
from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.features.pairs.clock import Clock
from graphgait.features.pairs.formulas import Budget, Column, Links, Vector
from graphgait.features.pairs.programs import Matrices, PairProgram, rows_of
from graphgait.features.pairs.spaces import Space
from graphgait.features.pairs.tables import Dense, Patched, Rows, Sparse
from graphgait.graph import Graph
from graphgait.graph.adjacency import Weighting, inverse, typical_weight

#: The role that each role's links lead to.
FAR_ROLE = {"plain": "plain", "sender": "receiver", "receiver": "sender"}
#: What a node on a path between a pair counts, given its degree. A leaf is on no path.
COUNTS: dict[str, Callable[[Array], Array]] = {
    "adamic_adar": lambda degrees: 1 / np.log(degrees),
    "resource_allocation": lambda degrees: 1 / degrees,
}
SUMS = ("one_step_sum", "return_probability", "two_step_sum")


def affordable(cells: int, num_nodes: int, least: int, most: int) -> int:
    """A width that shrinks as the graph grows, so that nodes times width stay about `cells`."""
    return int(np.clip(cells // num_nodes // least * least, least, most))


def as_dense(columns: Mapping[str, Array]) -> Dense:
    """Named columns as one matrix."""
    return Dense.of(np.column_stack(list(columns.values())), list(columns))


def degree_tables(role: str, links: Rows, is_right: Array) -> dict[str, Dense]:
    """For the nodes that have these links, the matrices that follow from their degrees."""
    degrees, strengths = links.lengths.astype(np.float32), links.sums()
    columns = {"degree": degrees, "strength": strengths, "is_right": is_right.astype(np.float32)}
    columns |= {name: count(degrees.clip(min=2)) for name, count in COUNTS.items()}
    scale = {"scale": inverse(strengths, 0.5)}
    return {f"{role}.degrees": as_dense(columns), f"{role}.scale": as_dense(scale)}


@dataclass(frozen=True, eq=False, kw_only=True)
class PairIndex(Matrices, tag="link_index"):
    """A heuristic's index has arcs, links and degrees alone."""

    size: int
    bipartite: bool
    weighting: Weighting
    #: By role: the weight that counts as 1.
    units: Mapping[str, float]
    #: By role: what the spectrum adds to each degree.
    regularisers: Mapping[str, float]
    #: By role and name: the weights with which two rows of its space are compared.
    forms: Mapping[str, Mapping[str, Array]]
    budget: Budget
    #: How many of the nodes two steps away each node keeps.
    two_step_width: int = 0
    #: Only if it holds the `history` of a log.
    clock: Clock | None = None
    #: Their names, if it holds the `triples` of a typed graph.
    relations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        needed = ["arcs", *(f"{role}.links" for role in self.roles)]
        self.require("plain" in self.roles and self.sparse.keys() >= set(needed), "the matrices")
        self.require(self.columns >= self.size, "the number of columns")

    @classmethod
    def of_links(cls, g: Graph, undirected: list[Graph], weighting: Weighting) -> PairIndex:
        """That of a heuristic. `undirected` are the graph's `undirected_graphs`."""
        n, plain = g.num_nodes, undirected[0]
        sparse = {"arcs": Rows.of(g, g.weights)}
        links, graphs = {"plain": Rows.of(plain, weighting.relative(plain))}, {"plain": plain}
        if g.directed:
            cover, nodes = Rows.of(undirected[1], weighting.relative(undirected[1])), np.arange(n)
            sent = cover[nodes]
            links["sender"] = replace(sent, indices=sent.indices - np.int32(n))
            links["receiver"] = cover[n + nodes]
            graphs |= dict.fromkeys(["sender", "receiver"], undirected[1])
            sparse["reversed_arcs"] = Rows.of(g.with_edges(*g.arcs()[::-1]))
        sparse |= {f"{role}.links": rows for role, rows in links.items()}
        is_right = np.arange(n) >= (n if g.num_left is None else g.num_left)
        dense: dict[str, Dense] = {}
        for role, rows in links.items():
            dense |= degree_tables(role, rows, is_right)
        means = {role: float(links[role].sums().mean()) for role in links}
        return cls(
            sparse={name: Sparse.of(rows) for name, rows in sparse.items()},
            dense=dense,
            columns=n,
            size=n,
            bipartite=g.num_left is not None,
            weighting=weighting,
            units={role: typical_weight(graph) for role, graph in graphs.items()},
            regularisers={role: mean / 2 + 1e-9 for role, mean in means.items()},
            forms={},
            budget=Budget(per_row=2048, total=2**15),
        )

    @property
    def roles(self) -> list[str]:
        """Those that its nodes have."""
        return [role for role in FAR_ROLE if role in self.units]

    @property
    def directed(self) -> bool:
        """Whether its graph is."""
        return "sender" in self.units

    def column(self, table: str, name: str) -> Column:
        """A column for a formula."""
        return Column(table, self.dense[table].names.index(name))

    def scale(self, role: str) -> Column:
        """Each node's strength to the power -1/2."""
        return Column(f"{role}.scale", 0)

    def values(self, column: Column, nodes: Array) -> Array:
        """These nodes' values in a column."""
        values: Array = self.dense[column.table].take(nodes)[:, column.place]
        return values

    def step(self, role: str) -> Vector:
        """The source's row of the normalised adjacency matrix, but for its own `scale`."""
        return Links(f"{role}.links").row.scaled(self.scale(FAR_ROLE[role]))

    def having(self, matrices: Mapping[str, Patched]) -> Self:
        """With more matrices, or others of the same names."""
        sparse = {name: own for name, own in matrices.items() if isinstance(own, Sparse)}
        dense = {name: own for name, own in matrices.items() if isinstance(own, Dense)}
        return replace(self, sparse={**self.sparse, **sparse}, dense={**self.dense, **dense})

    def replaced(self, name: str, nodes: Array, rows: Array | Rows) -> Self:
        """With other rows for some nodes of one matrix."""
        matrix = self.sparse[name] if isinstance(rows, Rows) else self.dense[name]
        return self.having({name: matrix.replaced(nodes, rows)})

    def with_spaces(self, spaces: list[Space]) -> Self:
        """With a space for each of the graph's `undirected_graphs`."""
        index, rows = self, {"receiver": slice(self.size, None)}
        for role, space in zip(self.roles, [*spaces, spaces[-1]], strict=False):
            own = rows.get(role, slice(self.size))
            norms = as_dense({"norm": space.norms[own]})
            index = index.having(
                {f"{role}.space": Dense.of(space.packed[own]), f"{role}.norm": norms}
            )
            forms = dict(zip(space.names, space.forms, strict=True))
            index = replace(index, forms={**index.forms, role: forms})
        return index

    def with_paths(self, plain: Graph, width: int) -> Self:
        """With each node's best `width` nodes two steps away, and the sums over its walks."""
        index, nodes = replace(self, two_step_width=width), np.arange(self.size, dtype=np.int32)
        steps = index.having({f"{role}.steps": self._normalised(role) for role in self.roles})
        for role in self.roles:
            two = Links(f"{role}.steps").row.times(Links(f"{FAR_ROLE[role]}.steps"), self.budget)
            found = rows_of(two.others().largest(width), steps, nodes)
            index = index.having({f"{role}.two_steps": Sparse.of(found)})
            index = index.having({f"{role}.sums": Dense.of(index.sums(role, nodes), SUMS)})
        if self.bipartite:
            return index
        clustering = _native.clustering(plain.native, threads.count())
        return index.having({"clustering": as_dense({"clustering": clustering})})

    def _normalised(self, role: str) -> Sparse:
        links = self.sparse[f"{role}.links"].base
        own, far = (self.dense[f"{r}.scale"].column("scale") for r in (role, FAR_ROLE[role]))
        values = own.repeat(links.lengths) * links.weights
        return Sparse.of(replace(links, values=values * far[links.indices]))

    def sums(self, role: str, nodes: Array) -> Array:
        """These nodes' rows of `ROLE.sums`."""
        step, scale = self.step(role), self.scale(role).of_source
        two_steps = Links(f"{role}.two_steps").row
        signals = [step.sum() * scale, step.squared().sum() * scale * scale, two_steps.sum()]
        return PairProgram([signal.fourth_root() for signal in signals])(self, nodes, nodes)
