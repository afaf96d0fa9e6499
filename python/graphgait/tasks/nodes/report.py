"""What a classifier says of itself: how well it does, and what it relies on."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from graphgait._core.checks import Array
from graphgait.data.targets import Targets
from graphgait.features.named import NamedColumns
from graphgait.tasks.nodes.columns import MEANS, OWN
from graphgait.tasks.nodes.folds import is_only_example

#: The parts behind each kind of signal. The neighbours' labels come from no part.
LABELS = "neighbours' labels"
SIGNALS = {
    "features": ("features", OWN),
    "neighbours' features": ("neighbourhood", "community", MEANS),
    LABELS: (),
    "position": ("position", "adjacency"),
    "role": ("role",),
    "edge columns": ("edges",),
    "relations": ("relations",),
}
#: Those that are reported only for a graph that has them.
OPTIONAL = ("edge columns", "relations")


def chosen(probabilities: Array, multilabel: bool) -> Array:
    """Whether each class is predicted for each node."""
    marks = probabilities > (0.5 if multilabel else np.inf)
    marks[np.arange(len(marks)), probabilities.argmax(axis=1)] = True
    return marks


def estimate(held_out: Array, model_weight: float, targets: Array, y: Targets) -> dict[str, float]:
    """The scores of held-out probabilities, and of always naming the commonest class.

    The stacker's weights come from scores that the held-out labels helped to make, so even on noise
    it seems to beat the commonest class. So its lead counts from nothing, where the calibration's
    `model_weight` is a half, to all where that is 1; and never for a class's only example.
    """
    multilabel, is_only = y.is_multilabel, is_only_example(y.matrix)
    commonest = chosen(y.matrix.sum(axis=0)[None], False)

    def micro_f1(marks: Array, targets: Array) -> float:
        """With one label each, this is the accuracy."""
        marks = np.broadcast_to(marks, targets.shape)
        return float(2 * (marks & (targets > 0)).sum() / max(marks.sum() + targets.sum(), 1))

    lead = micro_f1(chosen(held_out, multilabel), targets) - micro_f1(commonest, targets)
    name, majority = "micro_f1" if multilabel else "accuracy", micro_f1(commonest, y.matrix)
    credit = max(2 * model_weight - 1, 0) * float(np.mean(~is_only))
    scores = {name: min(max(majority + credit * lead, 0), 1), f"majority_{name}": majority}
    if targets.shape[1] == 2 and not multilabel:
        no, yes = (np.sort(held_out[has > 0, 1]) for has in targets.T)
        beaten = np.r_[no.searchsorted(yes, "left"), no.searchsorted(yes, "right")]
        auc = float(beaten.mean() / len(no)) if len(no) and len(yes) else 0.5
        scores["roc_auc"] = 0.5 + credit * (auc - 0.5)
    return scores


def ablations(
    rows: NamedColumns,
    propagated: NamedColumns,
    spans: Mapping[str, slice],
    mean_row: Array,
    mean_labels: Array,
) -> dict[str, tuple[Array, Array]]:
    """For each kind of signal, the rows and the propagated labels with the mean in its place."""
    found = {}
    for signal, parts in SIGNALS.items():
        values, labels = rows.values.copy(), propagated.values
        for span in (spans[name] for name in parts if name in spans):
            values[:, span] = mean_row[span]
        if signal not in OPTIONAL or spans.keys() & parts:
            found[signal] = (
                values,
                np.broadcast_to(mean_labels, labels.shape) if signal == LABELS else labels,
            )
    return found


def reliance(
    head: Callable[[NamedColumns, NamedColumns, Array], Array],
    rows: NamedColumns,
    propagated: NamedColumns,
    is_isolated: Array,
    spans: Mapping[str, slice],
) -> dict[str, float]:
    """How far these nodes' answers move when each kind of signal is replaced by its mean, as shares
    of all those moves."""
    usual, moves = head(rows, propagated, is_isolated), {}
    means = rows.values.mean(axis=0), propagated.values.mean(axis=0)
    for signal, (values, labels) in ablations(rows, propagated, spans, *means).items():
        ablated = head(
            replace(rows, values=values), replace(propagated, values=labels), is_isolated
        )
        moves[signal] = float(np.abs(ablated - usual).sum())
    return {signal: move / (sum(moves.values()) or 1) for signal, move in moves.items()}
