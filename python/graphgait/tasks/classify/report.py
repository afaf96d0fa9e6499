"""What a classifier says of itself: how well it does, and what it relies on."""

from __future__ import annotations

import numpy as np

from graphgait._core.checks import Array
from graphgait.tasks.classify.verdict import Verdict

#: The parts behind each kind of signal. The neighbours' labels come from no part.
LABELS = "neighbours' labels"
SIGNALS = {
    "features": ("features",),
    "neighbours' features": ("neighbourhood", "community"),
    LABELS: (),
    "position": ("position", "adjacency"),
    "role": ("role",),
}


def chosen(probabilities: Array, multilabel: bool) -> Array:
    """Whether each class is predicted for each node."""
    marks = probabilities > (0.5 if multilabel else np.inf)
    marks[np.arange(len(marks)), probabilities.argmax(axis=1)] = True
    return marks


def estimate(held_out: Array, targets: Array, multilabel: bool) -> dict[str, float]:
    """The scores of held-out probabilities, and of always naming the commonest class."""

    def micro_f1(marks: Array) -> float:
        """With one label each, this is the accuracy."""
        return float(2 * (marks & (targets > 0)).sum() / (marks.sum() + targets.sum()))

    name = "micro_f1" if multilabel else "accuracy"
    commonest = np.broadcast_to(chosen(targets.sum(axis=0)[None], False), targets.shape)
    scores = {name: micro_f1(chosen(held_out, multilabel)), f"majority_{name}": micro_f1(commonest)}
    if targets.shape[1] == 2 and not multilabel and targets.any(axis=0).all():
        no, yes = (held_out[has > 0, 1] for has in targets.T)
        beaten = [np.sort(no).searchsorted(yes, "left"), np.sort(no).searchsorted(yes, "right")]
        scores["roc_auc"] = float(np.mean(beaten) / len(no))
    return scores


def reliance(
    verdict: Verdict, rows: Array, around: Array, spans: dict[str, slice]
) -> dict[str, float]:
    """How far these nodes' probabilities move when each kind of signal is replaced by its mean,
    as shares of all five moves."""
    usual, moves = verdict(rows, around), {}
    for signal, parts in SIGNALS.items():
        muted, heard = rows.copy(), around
        for span in (spans[name] for name in parts if name in spans):
            muted[:, span] = rows[:, span].mean(axis=0)
        if signal == LABELS:
            heard = np.broadcast_to(around.mean(axis=0), around.shape)
        moves[signal] = float(np.abs(verdict(muted, heard) - usual).sum())
    return {signal: move / (sum(moves.values()) or 1) for signal, move in moves.items()}
