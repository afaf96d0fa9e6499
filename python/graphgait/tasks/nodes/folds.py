"""Stratified folds of the labels, and the ridges that are fitted without each."""

import numpy as np

from graphgait._core.checks import Array
from graphgait.data.targets import Targets
from graphgait.graph import Graph
from graphgait.learn.ridge import ALL_PARTS, JoinedParts, fit_ridges, self_trained
from graphgait.tasks.nodes.base_models import SELF_TRAINED, FoldModel

#: Out-of-fold scores are made with a tenth of the labels hidden.
FOLDS = 10
#: The stackers learn from at most this many labelled nodes, and this many nodes times classes.
MOST_ROWS, MOST_CELLS = 15_000, 600_000
#: Each fold's labels travel the whole graph. Beyond this many arcs times classes times folds, the
#: stackers make do with fewer folds, as long as they have this many rows.
PROPAGATED_CELLS, FEWEST_ROWS = 10**9, 3000


def stratified(targets: Array, count: int) -> Array:
    """Each row's fold, of `count` that share each class evenly."""
    folds = np.empty(len(targets), np.int64)
    folds[np.argsort(targets.argmax(axis=1), kind="stable")] = np.arange(len(targets)) % count
    return folds


def is_only_example(targets: Array) -> Array:
    """Whether each row is the only one of its classes, so that no other could predict it."""
    return targets[:, targets.sum(axis=0) > 1].sum(axis=1) == 0


def affordable(g: Graph, y: Targets) -> int:
    """The number of folds whose labels can travel the graph."""
    return PROPAGATED_CELLS // (len(g.indices) * len(y.classes) + 1)


def hidden_in_turn(g: Graph, y: Targets) -> list[Array]:
    """The rows of as many folds as the stackers need. `the_rest` has the others."""
    rows, classes = np.flatnonzero(~is_only_example(y.matrix)), len(y.classes)
    if not len(rows):
        return []
    # With few labels, each fold takes one of each class. Otherwise a hidden label's class would
    # be the rarest in its fold.
    count = min(FOLDS, int(y.matrix.sum(axis=0).max()))
    folds = stratified(y.matrix[rows], count)
    most = affordable(g, y) * len(rows) // count
    wanted = min(MOST_ROWS, max(MOST_CELLS // classes, 100), max(most, FEWEST_ROWS))
    by_fold = [rows[folds == fold][:wanted] for fold in range(count)]
    return by_fold[: -(-wanted // len(by_fold[0]))]


def the_rest(g: Graph, y: Targets, rows: Array) -> list[Array]:
    """Groups of the `rows` that the stackers do without, but which need held-out answers too. Each
    has a tenth of all labels, or where that is costly there are as few as two."""
    tenths = -(-FOLDS * len(rows) // len(y.nodes))
    count = min(tenths, max(affordable(g, y), 2))
    return [rows[first::count] for first in range(count)]


def fit_fold_models(
    joined: JoinedParts, y: Targets, by_fold: list[Array], rng: np.random.Generator
) -> list[FoldModel]:
    """A model without each fold, and one with all labels."""
    count = len(by_fold)
    folds = np.full(len(y.nodes), count)
    for fold, rows in enumerate(by_fold):
        folds[rows] = fold
    ridges = fit_ridges(joined, y.nodes, y.matrix, folds, count)
    if len(y.classes) > 1:  # a number has no pseudo-labels
        students = self_trained(joined, [own[ALL_PARTS] for own in ridges], rng)
        pairs = zip(ridges, students, strict=True)
        ridges = [
            {ALL_PARTS: own[ALL_PARTS], SELF_TRAINED: student} | own for own, student in pairs
        ]
    shown = [*(folds != fold for fold in range(count)), folds >= 0]
    return [
        FoldModel(y.nodes[rows], y.matrix[rows], own)
        for rows, own in zip(shown, ridges, strict=True)
    ]
