"""The named features of a pair of nodes, and the paths that lead to a node's candidates."""

from collections.abc import Mapping

from graphgait.features.pairs.formulas import (
    DESCENDS,
    Budget,
    Column,
    Links,
    Signal,
    Vector,
    constant,
    form,
)
from graphgait.features.pairs.index import COUNTS, FAR_ROLE, SUMS, PairIndex

Signals = dict[str, Signal]
#: Features that depend on the order of a pair: as seen from the source, and from the target.
OneWay = dict[str, tuple[Signal, Signal]]

ARCS, REVERSED_ARCS = Links("arcs").pattern, Links("reversed_arcs").pattern
LINKS = Links("plain.links")
SIMILAR, SIMILAR_TO = Links("similar"), Links("similar_to")
WORDS, PROFILE = Links("words"), Links("profile")
#: In a sparse graph, two steps reach at most this many nodes on average.
SPARSE = 16


def counted(index: PairIndex, vector: Vector, method: str) -> Vector:
    """Each entry times what its node counts in one of the classic sums over shared neighbours."""
    return vector.scaled(index.column("plain.degrees", method)) if method in COUNTS else vector


def unweighted(index: PairIndex) -> Links:
    """The links without weights. If they have none, one reading of a row serves both."""
    return LINKS if index.sparse[LINKS.name].base.values is None else LINKS.pattern


def two_steps(index: PairIndex) -> Signal:
    """The pair's entry in the square of the normalised adjacency matrix."""
    scale = index.scale("plain")
    return index.step("plain").scaled(scale).inner(LINKS) * (scale.of_source * scale.of_target)


def cosines(index: PairIndex, role: str, far: str) -> Signals:
    """The comparisons of the two ends' embeddings."""
    tables = f"{role}.space", f"{far}.space"
    return {name: form(*tables, weights) for name, weights in sorted(index.forms[role].items())}


def _of_role(index: PairIndex, role: str) -> tuple[Signals, OneWay]:
    """The embeddings' features, and paths of three steps that are met in the middle."""
    far = FAR_ROLE[role]
    signals = cosines(index, role, far)
    norms = Column(f"{role}.norm", 0).of_source * Column(f"{far}.norm", 0).of_target
    signals["low_rank"] = (signals["spectrum"] * norms).fourth_root()
    near = Links(f"{role}.two_steps").row.scaled(index.scale(role))
    out = near.inner(Links(f"{far}.links")) * index.scale(far).of_target
    back = index.step(role).inner(Links(f"{far}.two_steps")) * index.scale(role).of_source
    return signals, {"three_steps": (out.fourth_root(), back.fourth_root())}


def _shared_neighbours(index: PairIndex) -> Signals:
    links, degree = unweighted(index), index.column("plain.degrees", "degree")
    methods = ("common_neighbours", *COUNTS)
    sums = {method: counted(index, links.row, method).inner(links) for method in methods}
    shared, near = sums["common_neighbours"], Links("plain.two_steps")
    return {method: own.log1p() for method, own in sums.items()} | {
        "resource_allocation_root": sums["resource_allocation"].fourth_root(),
        "two_steps": two_steps(index).fourth_root(),
        "four_steps": near.row.inner(near).fourth_root(),
        "jaccard": shared / (degree.of_source + degree.of_target - shared + 1),
        "overlap": shared / (degree.of_source.at_most(degree.of_target) + 1),
    }


def _directed(index: PairIndex) -> Signals:
    """Those of senders and receivers, the arc back, and two steps in each mix of directions."""
    of_cover, one_way = _of_role(index, "sender")
    of_cover |= _by_end(one_way, None)
    counts = {
        "shared_targets": ARCS.row.inner(ARCS),
        "shared_sources": REVERSED_ARCS.row.inner(REVERSED_ARCS),
        "two_arcs": ARCS.row.inner(REVERSED_ARCS),
        "two_arcs_back": REVERSED_ARCS.row.inner(ARCS),
        "arc_back": REVERSED_ARCS.row.entry(),
    }
    logarithms = {name: count.log1p() for name, count in counts.items()}
    return {f"cover.{name}": signal for name, signal in of_cover.items()} | logarithms


def _of_content(index: PairIndex) -> tuple[Signals, OneWay]:
    """Whether nodes like one end link to the other; and the cosines of words."""
    scale = index.scale("plain")
    out = SIMILAR.row.scaled(scale).inner(LINKS) * scale.of_target
    back = index.step("plain").inner(SIMILAR) * scale.of_source
    one_way = {"similar_links": (out.root(), back.root())}
    if WORDS.name not in index.sparse:
        return {}, one_way
    one_way["profile_cosine"] = PROFILE.row.inner(WORDS).root(), WORDS.row.inner(PROFILE).root()
    return {"word_cosine": WORDS.row.inner(WORDS).root()}, one_way


def _of_node(index: PairIndex, end: str) -> Signals:
    """The features of the source or of the target alone."""

    def value(table: str, name: str) -> Signal:
        column = index.column(table, name)
        return column.of_source if end == "source" else column.of_target

    signals: Signals = {}
    for role in index.roles:
        degree = value(f"{role}.degrees", "degree")
        own = {"log_degree": degree.log1p(), "inverse_degree": constant(1) / (degree + 1)}
        own |= {name: value(f"{role}.sums", name) for name in SUMS}
        own["spectral_norm"] = value(f"{role}.norm", "norm").root()
        if index.sparse[LINKS.name].base.values is not None:
            own["log_strength"] = value(f"{role}.degrees", "strength").log1p()
        signals |= {f"{role}.{name}".removeprefix("plain."): own[name] for name in own}
    for table in sorted(index.dense.keys() & {"clustering", "features"}):
        signals |= {name: value(table, name) for name in index.dense[table].names}
    return signals


def _is_swapped(index: PairIndex) -> Signal | None:
    """Whether the target is the pair's first end: the source, the left node, or the busier one."""
    if index.directed:
        return None
    if index.bipartite:
        return index.column("plain.degrees", "is_right").of_source
    degree = index.column("plain.degrees", "degree")
    return (degree.of_source - degree.of_target).is_below(DESCENDS)


def _in_order(pair: tuple[Signal, Signal], is_swapped: Signal | None) -> tuple[Signal, Signal]:
    return (
        pair if is_swapped is None else (is_swapped.choose(*pair[::-1]), is_swapped.choose(*pair))
    )


def _by_end(one_way: OneWay, is_swapped: Signal | None) -> Signals:
    """Each feature as seen from the pair's first end, and from its second."""
    signals = {}
    for name, pair in one_way.items():
        signals[f"{name}.from_first"], signals[f"{name}.from_second"] = _in_order(pair, is_swapped)
    return signals


def pair_features(index: PairIndex) -> Signals:
    """All that the index allows. Without direction, each is the same for both orders of a pair."""
    signals, one_way = _of_role(index, "plain")
    if not index.bipartite:
        signals |= _shared_neighbours(index)
    if index.directed:
        signals |= _directed(index)
    if SIMILAR.name in index.sparse:
        of_content, one_way_of_content = _of_content(index)
        signals, one_way = signals | of_content, one_way | one_way_of_content
    is_swapped = _is_swapped(index)
    signals |= _by_end(one_way, is_swapped)
    of_source, of_target = _of_node(index, "source"), _of_node(index, "target")
    for name in of_source:
        ends = _in_order((of_source[name], of_target[name]), is_swapped)
        signals[f"first.{name}"], signals[f"second.{name}"] = ends
    return signals


def paths(index: PairIndex) -> dict[str, Vector]:
    """The vectors whose nodes are the source's candidates."""
    budget, scale = index.budget, index.scale("plain")
    near = Links("plain.two_steps")
    # Where two steps reach the candidates too, the third need only start from the nearest.
    nearest = near.row if index.bipartite else near.row.largest(index.two_step_width * 3 // 8)
    found = {"three_steps": nearest.scaled(scale).times(LINKS, budget)}
    if index.bipartite:
        found["three_steps_back"] = index.step("plain").times(near, budget)
    else:
        found["two_steps"] = index.step("plain").scaled(scale).times(LINKS, budget)
        found["four_steps"] = near.row.times(near, budget)
    if index.directed:
        senders = Links("sender.two_steps").row.scaled(index.scale("sender"))
        found["like_senders"] = senders.times(Links("sender.links"), budget)
        found["two_arcs"] = index.step("sender").times(Links("sender.links"), budget)
        found["arc_back"] = REVERSED_ARCS.row
    if SIMILAR.name in index.sparse:
        found["similar_links"] = SIMILAR.row.scaled(scale).times(LINKS, budget)
        found["similar_links_back"] = index.step("plain").times(SIMILAR_TO, budget)
        if not index.bipartite:
            found |= {"similar": SIMILAR.row, "similar_to": SIMILAR_TO.row}
    if WORDS.name in index.sparse:
        smaller = Budget(budget.per_row // 8, budget.total // 8)  # common words say little
        found["profile"] = PROFILE.row.times(Links("word_nodes"), smaller)
    return found


def affordable_paths(index: PairIndex) -> dict[str, Vector]:
    """The `paths`; those of four steps only in a graph so sparse that they are few."""
    is_sparse = len(index.sparse["plain.two_steps"].base.indices) <= SPARSE * index.size
    return {name: own for name, own in paths(index).items() if is_sparse or name != "four_steps"}


def screen_features(index: PairIndex, vectors: Mapping[str, Vector]) -> Signals:
    """Those that cost next to nothing once these `paths` are made."""
    signals = {name: vector.entry().fourth_root() for name, vector in vectors.items()}
    for role in index.roles:
        scale = index.scale(role)
        signals[f"source.{role}"] = scale.of_source.root()
        signals[f"target.{role}"] = scale.of_target.root()
    return signals


def closeness(vectors: Mapping[str, Vector]) -> Signal:
    """A ranking of the candidates that needs no training: each kind of path has an equal say."""
    shares = [vector.entry() / (vector.peak() + 1e-30) for vector in vectors.values()]
    return sum(shares, constant(0.01))
