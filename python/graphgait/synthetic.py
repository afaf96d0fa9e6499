"""Graphs with known structure, for demonstrations, tests and benchmarks."""

import numpy as np

from graphgait._core import checks
from graphgait._core.checks import Array
from graphgait._core.nodes import Nodes
from graphgait.data.table import Categories
from graphgait.graph import Graph
from graphgait.graph.edge_table import EdgeTable
from graphgait.graph.graph import from_edge_table

__all__ = ["planted_partition", "planted_roles", "sales_log", "triad_graph"]


def triad_graph(n: int = 100) -> tuple[Graph, Array]:
    """GraLSP's G(n), and labels: 1 for closed triads, 0 for open ones, -1 off the circle.

    Each of `n` nodes on a circle is the apex of two triads, which are closed at every other
    node. Four more nodes hang on each triad, two on each of its outer nodes.

    Args:
        n: Nodes on the circle.

    Example:
        >>> g, y = gg.synthetic.triad_graph(4)
        >>> g.num_nodes, y[:5].tolist()
        (52, [1, 0, 1, 0, -1])
    """
    circle = np.arange(checks.count("n", n, 3))
    outer = n + np.arange(4 * n)
    closed = outer.reshape(n, 2, 2)[::2].reshape(-1, 2)
    src = [circle, circle.repeat(4), closed[:, 0], outer.repeat(2)]
    dst = [np.roll(circle, 1), outer, closed[:, 1], 5 * n + np.arange(8 * n)]
    labels = np.concatenate([1 - circle % 2, np.full(12 * n, -1)])
    return Graph.from_edges(np.concatenate(src), np.concatenate(dst)), labels


#: Each shape's edges and its nodes' roles. Its node 0 is joined to the rest of the graph.
_SHAPES = (
    ([(0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 4)], [1, 2, 2, 3, 3]),  # a house, by its roof
    ([(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)], [4, 5, 6, 6, 5]),  # a ring
    ([(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)], [7, 8, 8, 8]),  # a clique
    ([(0, 1), (0, 2), (0, 3), (0, 4)], [9, 10, 10, 10, 10]),  # a star
)


def planted_roles(shapes: int = 200, seed: int | None = 0) -> tuple[Graph, Array]:
    """A random core with houses, rings, cliques and stars hung on it, and each node's role.

    Role 0 is the core, and 1 to 10 are the different places in the shapes. Neighbours seldom share
    a role, so only local structure can tell it.

    Args:
        shapes: Their number, which is also that of the core's nodes.
        seed: None takes fresh entropy.

    Example:
        >>> g, y = gg.synthetic.planted_roles(4)
        >>> g.num_nodes, int(y.max())
        (23, 10)
    """
    rng, core = np.random.default_rng(seed), np.arange(checks.count("shapes", shapes, 3))
    edges = [np.c_[core, np.roll(core, 1)], np.c_[core, rng.permutation(core)]]
    roles = [0] * shapes
    for number, host in enumerate(rng.integers(shapes, size=shapes)):
        inner, own = _SHAPES[number % len(_SHAPES)]
        edges += [np.array(inner) + len(roles), np.array([[host, len(roles)]])]
        roles += own
    src, dst = np.concatenate(edges).T
    return Graph.from_edges(src[src != dst], dst[src != dst]), np.array(roles)


def planted_partition(
    nodes: int,
    edges: int,
    classes: int = 20,
    homophily: float = 0.6,
    features: int = 128,
    spread: float = 0.15,
    seed: int | None = 0,
) -> tuple[Graph, Array, Array]:
    """A graph with communities, noisy features that hint at them, and their labels.

    Args:
        nodes, edges, classes: Their numbers. Repeated edges become one.
        homophily: The share of the edges that stays inside a class.
        features: The number of columns.
        spread: The deviation of the classes' means, under noise of deviation 1.
        seed: None takes fresh entropy.

    Example:
        >>> g, x, y = gg.synthetic.planted_partition(100, 400, classes=2, features=8)
        >>> x.shape, np.bincount(y).tolist()
        ((100, 8), [50, 50])
    """
    rng = np.random.default_rng(seed)
    classes = checks.count("classes", classes, 2, checks.count("nodes", nodes, 2))
    y = rng.permutation(nodes) % classes
    sizes, by_class = np.bincount(y), np.argsort(y, kind="stable")
    src = rng.integers(nodes, size=edges)
    shift = np.where(rng.random(edges) < homophily, 0, rng.integers(1, classes, size=edges))
    far = (y[src] + shift) % classes
    dst = by_class[(sizes.cumsum() - sizes)[far] + rng.integers(sizes[far])]
    x = rng.standard_normal((nodes, features), dtype=np.float32)
    x += (spread * rng.standard_normal((classes, features), dtype=np.float32))[y]
    return Graph.from_edges(src[src != dst], dst[src != dst], num_nodes=nodes), x, y


def sales_log(users: int, items: int, events: int, seed: int | None = 0) -> Graph:
    """A bipartite graph with times, in which users come back to items and move on in order.

    Each purchase is one of three kinds, equally often: the user's own favourite, the item after
    their last one of this kind, or one that is in fashion at the time.

    Args:
        users, items, events: How many of each.
        seed: None takes fresh entropy.

    Example:
        >>> gg.synthetic.sales_log(20, 30, 500).edge_table.times[:3].tolist()
        [0, 1, 2]
    """
    users, items = checks.count("users", users), checks.count("items", items)
    rng, times = np.random.default_rng(seed), np.arange(checks.count("events", events))
    buyers, kinds = rng.integers(users, size=events), rng.integers(3, size=events)
    favourites, starts = rng.integers(items, size=(2, users))
    order = np.argsort(keys := 3 * buyers + kinds, kind="stable")
    earlier = np.empty(events, np.int64)
    earlier[order] = times - keys[order].searchsorted(keys[order])
    fashion = times * 50 // events + rng.geometric(0.15, events)
    bought = np.choose(kinds, [favourites[buyers], starts[buyers] + earlier, fashion]) % items
    nodes = Nodes.by_type({"left": np.arange(users), "right": np.arange(items)})
    return from_edge_table(EdgeTable(nodes, buyers, users + bought, times=times))


def knowledge_graph(nodes: int, triples: int, relations: int, seed: int | None = 0) -> Graph:
    """A graph with three types of node and many relations, in which paths predict relations.

    Each node has a hidden place on a ring. Each relation joins two types, and leads a few places
    from a node's own plus a distance of its own. A fifth of the ends are popular nodes instead.

    Args:
        nodes, triples, relations: About how many of each.
        seed: None takes fresh entropy.

    Example:
        >>> g = gg.synthetic.knowledge_graph(30, 100, 2)
        >>> g.node_types, g.relations
        (('drug', 'gene', 'disease'), ('r0', 'r1'))
    """
    size, count = checks.count("nodes", nodes, 3) // 3, checks.count("triples", triples)
    rng, names = np.random.default_rng(seed), range(checks.count("relations", relations))
    kinds, places = rng.integers(relations, size=count), rng.integers(size, size=count)
    ends = places + 7 * (np.arange(relations) // 3 % 5)[kinds] + rng.integers(-3, 4, count)
    is_popular = rng.random(count) < 0.2
    ends = np.where(is_popular, size * rng.random(count) ** 4, ends % size).astype(np.int64)
    shuffled = np.array([type * size + rng.permutation(size) for type in range(3)])
    src, dst = shuffled[kinds % 3, places], shuffled[(kinds + 1) % 3, ends]
    every = Nodes.by_type(dict.fromkeys(("drug", "gene", "disease"), np.arange(size)))
    column = Categories("relation", kinds, [f"r{name}" for name in names])
    return from_edge_table(EdgeTable(every, src, dst, directed=True, relations=column))
