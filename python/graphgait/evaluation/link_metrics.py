"""The metrics of one link model on one split.

Random non-edges are so easy to tell from edges that a high AUC says little of the best pairs,
which are all that a user sees. So held-out edges are also ranked against all other pairs.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from graphgait._core.checks import Array
from graphgait.evaluation.link_splits import LinkSplit
from graphgait.features.pairs.graphs import arc_keys, as_ends, as_keys, is_among
from graphgait.graph import Graph

#: In a larger graph, a sample of this many nodes is asked for its best links.
MOST_NODES = 30_000
#: The most of the best pairs whose precision is taken.
TOP_PAIRS = 1000


class LinkModel(Protocol):
    """All that is asked of a fitted model: these public methods of `LinkPredictor`."""

    def score_pairs(self, pairs: Array) -> Array: ...

    def recommend(self, k: int, nodes: Array) -> tuple[Array, Array]: ...

    def top_pairs(self, count: int, nodes: Array) -> tuple[Array, Array]: ...


#: Fits a model on the graph that a split leaves.
FitLinks = Callable[[Graph], LinkModel]


def against_non_edges(score_pairs: Callable[[Array], Array], split: LinkSplit) -> dict[str, float]:
    """AUC, and the share of the held-out edges in the better half of the split's pairs."""
    pairs, count = np.concatenate([split.positives, split.negatives]), len(split.positives)
    scores = score_pairs(pairs)
    if np.isnan(scores).any():
        raise ValueError("the model gave some pairs the score NaN")
    is_edge, threshold = np.arange(len(pairs)) < count, np.sort(scores)[-count]
    above, tied = scores > threshold, scores == threshold  # ties share the places that are left
    found = is_edge[above].sum() + is_edge[tied].mean() * (count - above.sum())
    outranked_by = mean_ranks(scores[:count], scores[count:]).mean() - 1
    return {
        "auc": float(1 - outranked_by / len(split.negatives)),
        "recall_at_50": float(found / count),
    }


def ranking_metrics(
    recommend: Callable[[Array], Array], nodes: Array, truth: Array, k: int
) -> dict[str, float]:
    """The means over the nodes that have any of the keys in `truth`. Both ascend."""
    counts = np.bincount(as_ends(truth)[0], minlength=nodes[-1] + 1)[nodes]
    if not counts.any():
        return {}
    tested, counts = nodes[counts > 0], counts[counts > 0]
    hits = is_among(as_keys(tested[:, None], recommend(tested)), truth)
    gains = 1 / np.log2(np.arange(k) + 2)
    return {
        f"recall@{k}": float(np.mean(hits.sum(axis=1) / counts)),
        f"ndcg@{k}": float(np.mean(hits @ gains / gains.cumsum()[counts.clip(max=k) - 1])),
        f"mrr@{k}": float(np.mean(hits.any(axis=1) / (hits.argmax(axis=1) + 1))),
    }


def mean_ranks(true: Array, rivals: Array) -> Array:
    """Each true score's rank among the rivals', from 1. Ties take the mean rank."""
    rivals = np.sort(rivals)
    return len(rivals) + 1 - (rivals.searchsorted(true) + rivals.searchsorted(true, "right")) / 2


def rank_metrics(ranks: Array) -> dict[str, float]:
    """The mean reciprocal rank, and the shares within the first 1, 3 and 10."""
    hits = {f"hits@{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks))} | hits


def _against_all(model: LinkModel, split: LinkSplit, k: int) -> dict[str, float]:
    g = split.graph
    truth, num_sources = arc_keys(split.positives, g.directed), g.num_left or g.num_nodes
    rng = np.random.default_rng(0)
    nodes = np.sort(rng.choice(num_sources, min(num_sources, MOST_NODES), replace=False)).astype(
        np.int32
    )
    found = ranking_metrics(lambda tested: model.recommend(k, tested)[0], nodes, truth, k)
    if not found:
        return {}
    top, _ = model.top_pairs(min(TOP_PAIRS, len(split.positives)), nodes)
    return found | {"top_precision": float(np.mean(is_among(as_keys(*top.T), truth)))}


def link_metrics(fit: FitLinks, split: LinkSplit, k: int) -> dict[str, float]:
    """All metrics of one method on one split, and on its validation split if it has one."""
    model = fit(split.graph)
    scores = _against_all(model, split, k) | against_non_edges(model.score_pairs, split)
    del model
    if split.validation is not None:
        on_validation = link_metrics(fit, split.validation, k)
        scores |= {f"validation_{name}": value for name, value in on_validation.items()}
    return scores
