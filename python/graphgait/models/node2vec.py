"""node2vec (Grover and Leskovec 2016) and DeepWalk (Perozzi et al. 2014), trained in the kernel."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass

import numpy as np

from graphgait import _native
from graphgait._core import checks, linalg, progress, threads
from graphgait._core.checks import Array
from graphgait.data.table import Table
from graphgait.graph import Graph
from graphgait.graph.anchor import Anchor
from graphgait.models.embedding import Embedding, EmbeddingState, Fit
from graphgait.walks import routes

#: The places of a node's two vectors in `Node2VecState.rows`.
INPUT, OUTPUT = 0, 1
#: word2vec's default `sample`, which is meant for a vocabulary of thousands.
WORD2VEC_SAMPLE = 1e-3


@dataclass(frozen=True, eq=False, kw_only=True)
class Node2VecState(EmbeddingState, tag="node2vec_state"):
    """A fitted `Node2Vec`."""

    anchor: Anchor
    #: Each node's input row and its output row, in float16.
    rows: Array
    #: The `sample` of the fit. None in a file where the parameter alone gives it.
    sample: float | None

    def __post_init__(self) -> None:
        self.require_shapes(rows=(len(self.anchor.ids), 2, None))


@dataclass(kw_only=True, eq=False, repr=False)
class Node2Vec(Embedding):
    """Skip-gram with negative sampling on biased random walks. With `p = q = 1` it is DeepWalk.

    Walks follow the graph's weights and direction, and no corpus is stored. It uses no features.
    A node's embedding is the mean of its input and output vectors, which is less noisy than either.
    One seed gives one result, on any number of threads and any CPU.

    Args:
        dim: The width; gensim's `vector_size`.
        p, q: The return and in-out parameters.
        walk_length: Nodes in a walk, the start included.
        walks_per_node: Walks from each node.
        window: The farthest that a context is from its centre. Near ones count more.
        negatives: Negatives for each context; gensim's `negative`.
        epochs: Passes over the same walks.
        learning_rate: gensim's `alpha`. It falls linearly to a quarter.
        sample: Nodes with more than about this share of all visits are passed over now and then,
            by gensim's rule. With 0, none is. By default 0.001, or the average node's share if that
            is larger.
        temporal: Whether the walks follow time, as for `random_walks`.
        metapath: Relations that the walks follow, as for `random_walks`. That is metapath2vec.
        seed: None takes fresh entropy at each fit.
        num_threads: By default all available cores.
        verbose: Whether to show progress on standard error.

    Attributes:
        feature_names_: Always empty.
        seed_: The seed that was used.

    Example:
        >>> g, _, _ = gg.synthetic.planted_partition(100, 400, classes=2)
        >>> gg.Node2Vec(dim=16, q=0.5, seed=0).fit_transform(g).shape
        (100, 16)
    """

    dim: int = 128
    p: float = 1.0
    q: float = 1.0
    walk_length: int = 80
    walks_per_node: int = 10
    window: int = 10
    negatives: int = 5
    epochs: int = 1
    learning_rate: float = 0.025
    sample: float | None = None
    temporal: bool = False
    metapath: Sequence[str] | None = None

    tag = "Node2Vec"
    state_type = Node2VecState
    uses_features = False

    def check_parameters(self) -> None:
        super().check_parameters()
        checks.count("dim", self.dim, most=2**16)
        checks.count("walk_length", self.walk_length, 2, _native.MAX_WALK_LENGTH)
        for name in ("walks_per_node", "window", "negatives"):
            checks.count(name, getattr(self, name), most=2**31 - 1)
        checks.count("epochs", self.epochs, 0)
        checks.real("p", self.p, 1e-100, 1e100)
        checks.real("q", self.q, 1e-100, 1e100)
        checks.positive("learning_rate", self.learning_rate)
        if self.sample is not None:
            checks.real("sample", self.sample, 0, 1)

    def _check_state(self) -> None:
        self.state_.require(self.state_.rows.shape[2] == self.dim, "the width")

    def _fit(self, g: Graph, table: Table | None) -> Fit:
        anchor = Anchor.fit(g, self._rng(1))
        inputs, outputs = self._untrained(g.num_nodes)
        sample = _default_sample(g) if self.sample is None else float(self.sample)
        self._train(g, inputs, outputs, None, sample)
        # Both matrices go into the memory of one. The other is then free to be the result.
        rows = outputs.view(np.float16).reshape(g.num_nodes, 2, self.dim)

        def halve(block: slice) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                rows[block, OUTPUT] = outputs[block].astype(np.float16)
                rows[block, INPUT] = inputs[block]
                inputs[block] = _mean(rows[block, INPUT], rows[block, OUTPUT])
            if not np.isfinite(inputs[block]).all():
                raise FloatingPointError("training diverged; lower the learning_rate")

        threads.each(halve, linalg.row_blocks(g.num_nodes, self.dim, 1 << 18))
        return Node2VecState(
            preparation=None, anchor=anchor, rows=rows, sample=sample
        ), lambda: inputs

    def _transform(self, g: Graph, table: Table | None, same_nodes: bool | None) -> Array:
        state: Node2VecState = self.state_
        known = state.anchor.require_same_nodes(g, same_nodes)
        inputs, outputs = self._untrained(g.num_nodes)
        for block in linalg.row_blocks(len(known), self.dim):
            present = known[block] >= 0
            nodes, rows = known[block][present], state.rows[block][present]
            inputs[nodes], outputs[nodes] = rows[:, INPUT], rows[:, OUTPUT]
        is_new = np.ones(g.num_nodes, bool)
        is_new[known[known >= 0]] = False
        if is_new.any():
            # Only new nodes are centres. Windows are symmetric, so the matrices can swap roles.
            sample = self.sample if state.sample is None else state.sample
            self._train(g, inputs, outputs, is_new, sample)
            self._train(g, outputs, inputs, is_new, sample)
        for block in linalg.row_blocks(*inputs.shape):
            inputs[block] = _mean(inputs[block], outputs[block])
        return inputs

    def _untrained(self, n: int) -> tuple[Array, Array]:
        """The input and the output matrix as word2vec starts them."""
        _native.ensure_memory(8.0 * n * self.dim, f"two matrices of {n:,} × {self.dim:,}")
        inputs, outputs = _aligned_zeros(n, self.dim), _aligned_zeros(n, self.dim)

        def randomize(block: slice) -> None:
            rows = inputs[block]
            np.random.default_rng([self.seed_, 1, block.start]).random(dtype=np.float32, out=rows)
            rows -= 0.5
            rows *= 2 / self.dim

        threads.each(randomize, linalg.row_blocks(n, self.dim, 1 << 20))
        return inputs, outputs

    def _train(
        self, g: Graph, inputs: Array, outputs: Array, movable: Array | None, sample: float | None
    ) -> None:
        settings = copy(self).set_params(sample=sample)
        metapaths = [first := routes.as_metapath(self.metapath)]
        if first and movable is not None:  # a new node may stand anywhere on it
            turned = (first[i:] + first[:i] for i in range(len(first)))
            metapaths = [own for own in dict.fromkeys(turned) if not routes.gap(g, own)]
        for metapath in metapaths:
            walked = g.native, routes.route(g, self.temporal, metapath)
            with progress.reporter("walks") as report:
                _native.train_skipgram(
                    walked, settings, (inputs, outputs), movable, threads.count(), report
                )


def _default_sample(g: Graph) -> float:
    """Subsampling is for hubs. In a small graph, word2vec's default would take every node for one,
    and leave too little of the walks to learn from."""
    num_linked = np.count_nonzero(np.diff(g.indptr))
    return max(WORD2VEC_SAMPLE, 1 / max(int(num_linked), 1))


def _mean(inputs: Array, outputs: Array) -> Array:
    return np.add(inputs, outputs, dtype=np.float32) / np.float32(2)


def _aligned_zeros(rows: int, width: int) -> Array:
    """A float32 matrix that starts on a cache line, so that its rows span as few as they can."""
    flat = np.zeros(rows * width + 15, np.float32)
    start = -flat.ctypes.data % 64 // 4
    return flat[start : start + rows * width].reshape(rows, width)
