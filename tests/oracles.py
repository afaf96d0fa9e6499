"""Slow, obvious versions of what the library computes."""

from collections import defaultdict
from itertools import pairwise, product

import numpy as np


def neighbours(g, skip_loops=False):
    around = [{} for _ in range(g.num_nodes)]
    for arc, (u, v) in enumerate(zip(*(ends.tolist() for ends in g.arcs()), strict=True)):
        if u != v or not skip_loops:
            around[u][v] = 1.0 if g.weights is None else g.weights[arc]
    return around


def walk_law(g, start, length, p=1.0, q=1.0, skip_loops=False):
    """The probability of every walk, by node2vec's definition."""
    around, law = neighbours(g, skip_loops), {(start,): 1.0}
    for _ in range(length - 1):
        longer = {}
        for walk, chance in law.items():
            weights = dict(around[walk[-1]]) if walk[-1] >= 0 else {}
            for v in weights if len(walk) > 1 else ():
                weights[v] *= 1 / p if v == walk[-2] else 1 if v in around[walk[-2]] else 1 / q
            weights = {v: w for v, w in weights.items() if w > 0} or {-1: 1.0}
            for v, weight in weights.items():
                longer[(*walk, v)] = chance * weight / sum(weights.values())
        law = longer
    return law


def anonymous(walk):
    labels = {-1: 0}
    return tuple(labels.setdefault(v, len(labels)) for v in walk)


def pattern_law(g, start, length, p=1.0, q=1.0):
    law = defaultdict(float)
    for walk, chance in walk_law(g, start, length, p, q, skip_loops=True).items():
        law[anonymous(walk)] += chance
    return law


def full_patterns(length):
    walks = product(*(range(position + 1) for position in range(length)))
    return sorted({anonymous(w) for w in walks if all(a != b for a, b in pairwise(w))})


def knn_keys(x, metric, m=None):
    """What each row ranks the others by, smallest first, in float64."""
    x = np.asarray(x, np.float64)
    if metric == "cosine":
        norms = np.sqrt((x * x).sum(axis=1))
        keys = -(x @ x.T) / np.outer(*[np.where(norms > 0, norms, 1)] * 2)
    else:
        differences = (x - row for row in x)
        keys = np.array([((d if m is None else d @ m) * d).sum(axis=1) for d in differences])
    np.fill_diagonal(keys, np.inf)
    return keys


def knn(x, k, metric="cosine", m=None, sigma=1.0):
    keys = knn_keys(x, metric, m)
    indices = keys.argsort(axis=1, kind="stable")[:, :k]
    keys = np.take_along_axis(keys, indices, axis=1)
    if metric == "gaussian":
        return indices, np.exp(-keys / (2 * sigma**2))
    return indices, -keys if metric == "cosine" else np.sqrt(keys.clip(min=0))
