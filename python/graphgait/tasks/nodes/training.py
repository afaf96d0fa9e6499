"""Fits the classifier: out-of-fold scores, the stackers that weigh them, and their calibration."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.data.targets import Targets
from graphgait.features.nodes import Inputs, Mix
from graphgait.graph import Graph
from graphgait.learn.averaging import ClassPrior
from graphgait.learn.propagation import DIFFUSED, LabelPropagation, PropagatedLabels
from graphgait.learn.ridge import JoinedParts
from graphgait.learn.stacking import Ensemble, fit_ensemble
from graphgait.tasks.nodes import folds, held_out, report
from graphgait.tasks.nodes.base_models import DEFAULT_WEIGHTS, FoldModel
from graphgait.tasks.nodes.calibration import (
    FEATURES,
    INDUCTIVE,
    ISOLATED,
    PROPAGATION,
    STACKED,
    UNREACHED,
    Calibration,
    ModelComparison,
)
from graphgait.tasks.nodes.head import Alternatives, ClassifierHead, Fallback
from graphgait.tasks.nodes.held_out import Hidden
from graphgait.tasks.nodes.out_of_fold import InputMaker, NodeInputs
from graphgait.tasks.nodes.prior import Plausibility, agreement, separation
from graphgait.tasks.nodes.propagation import LabelShares, NearbyVote, PropagationModel

#: An ensemble has this many stackers, each fitted without a fold of the labels.
STACKERS = 5
#: This many nodes stand for all, and half as many arcs; fewer beyond so many nodes times classes.
SAMPLE, SAMPLE_CELLS = 1000, 200_000
#: A fallback gets a network only if it answers for this share of the nodes.
NOTABLE_SHARE = 0.05


class Fitted(NamedTuple):
    """What a fit gives."""

    head: ClassifierHead
    probabilities: Array
    held_out: Array
    estimate: Mapping[str, float]
    reliance: Mapping[str, float]


class _BaseFit(NamedTuple):
    """The base models, and what they say of the labelled nodes and of a sample of all."""

    maker: InputMaker
    class_prior: ClassPrior
    #: With all labels.
    model: FoldModel
    propagated: PropagatedLabels
    #: The out-of-fold inputs of labelled nodes, in random order; and their targets.
    held_out: NodeInputs
    targets: Array
    #: Which of the labels those are.
    rows: Array
    #: The labels that the stackers do without.
    rest: list[Hidden]
    #: Random nodes, and their inputs with all labels.
    sample: Array
    typical: NodeInputs


def _fit_base_models(
    inputs: Inputs, mix: Mix, joined: JoinedParts, y: Targets, rng: np.random.Generator
) -> _BaseFit:
    """The labels must be in random order."""
    n, by_fold = inputs.graph.num_nodes, folds.hidden_in_turn(inputs.graph, y)
    rows = np.concatenate([np.arange(0), *by_fold])
    others = np.setdiff1d(np.flatnonzero(~folds.is_only_example(y.matrix)), rows)
    groups = by_fold + folds.the_rest(inputs.graph, y, others)
    models = folds.fit_fold_models(joined, y, groups, rng)
    sample = rng.choice(n, min(n, SAMPLE, max(SAMPLE_CELLS // len(y.classes), 100)), replace=False)
    propagation = LabelPropagation.fit(inputs, y.nodes, y.matrix)
    maker = InputMaker(inputs, mix, joined, propagation, sample)
    nodes = [*(y.nodes[own] for own in groups), sample]
    labels, propagated = maker.propagated(models, nodes)
    pieces = threads.each(
        lambda i: maker(models[i], labels[i], nodes[i]), [*range(len(by_fold)), len(groups)]
    )
    return _BaseFit(
        maker=maker,
        class_prior=ClassPrior.of(propagation.class_prior, y.is_multilabel),
        model=models[-1],
        propagated=propagated,
        held_out=NodeInputs.gathered(pieces, np.argsort(rows)),
        targets=y.matrix[np.sort(rows)].astype(np.float32),
        rows=np.sort(rows),
        rest=[
            Hidden(groups[i], nodes[i], models[i], labels[i])
            for i in range(len(by_fold), len(groups))
        ],
        sample=sample,
        typical=pieces[-1],
    )


def _fit_ensembles(
    base: _BaseFit, stacker_folds: Array, rng: np.random.Generator
) -> tuple[dict[str, Ensemble], dict[str, Array]]:
    """Each ensemble by its name, and its probabilities for the held-out nodes."""
    needs_network = {
        STACKED: True,
        INDUCTIVE: np.mean(base.typical.situation == UNREACHED) >= NOTABLE_SHARE,
        FEATURES: np.mean(base.typical.situation == ISOLATED) >= NOTABLE_SHARE,
    }
    ensembles, unseen = {}, {}
    for name, given in base.held_out.stackers.items():
        ensembles[name], unseen[name] = fit_ensemble(
            given,
            base.targets,
            stacker_folds,
            rng,
            typical=base.typical.stackers[name].scores,
            default_weights=DEFAULT_WEIGHTS,
            objective=base.class_prior.objective,
            with_network=bool(needs_network[name]),
            tree_columns=base.maker.tree_columns[name] or None,
        )
    return ensembles, unseen


def _sampled_arcs(g: Graph, count: int, rng: np.random.Generator) -> Array:
    """The sources and the targets of random arcs; in a graph without any, a loop at node 0."""
    if not len(g.indices):
        return np.zeros((2, 1), np.int64)
    arcs = rng.integers(len(g.indices), size=count)
    return np.stack([g.indptr.searchsorted(arcs, "right") - 1, g.indices[arcs]])


def _plausibility(
    base: _BaseFit, ensembles: Mapping[str, Ensemble], rng: np.random.Generator
) -> Plausibility:
    maker, g = base.maker, base.maker.inputs.steps.graph
    arcs = _sampled_arcs(g, len(base.sample) // 2 + 1, rng)
    ends = [maker(base.model, base.propagated.take(nodes), nodes) for nodes in arcs]
    of_features = None
    if FEATURES in ensembles:
        x = maker.joined[base.sample][:, maker.joined.spans["features"]]
        of_features = separation(x, ensembles[FEATURES](base.typical.stackers[FEATURES]))
    return Plausibility(
        stacked=agreement(*(ensembles[STACKED](end.stackers[STACKED]) for end in ends)),
        propagation=agreement(*(end.diffused / base.class_prior.values for end in ends)),
        features=of_features,
        mean_degree=len(g.indices) / max(int((~maker.is_isolated).sum()), 1),
    )


def _fit_vote(
    base: _BaseFit, ensembles: Mapping[str, Ensemble], calibration: Calibration, homophily: float
) -> NearbyVote:
    """`homophily` is the `agreement` of the propagated classes."""
    size, labelled = len(base.sample), base.model.nodes
    at_labels = base.propagated.named(labelled[:size]).column(DIFFUSED)
    vote = NearbyVote.fit(
        base.held_out.diffused, at_labels, homophily, LabelShares(base.class_prior)
    )
    # An isolated node is answered from its features alone.
    by_features = calibration(
        lambda name, _: ensembles[name](base.typical.stackers[name]), np.full(size, ISOLATED)
    )
    is_unlabelled = ~np.isin(base.sample, labelled)
    return vote.checked(by_features[is_unlabelled], base.typical.diffused[is_unlabelled])


def _fit_head(
    base: _BaseFit, stacker_folds: Array, rng: np.random.Generator
) -> tuple[ClassifierHead, ModelComparison]:
    """The head, and the comparison of its models on the held-out labels."""
    ensembles, unseen = _fit_ensembles(base, stacker_folds, rng)
    propagation = PropagationModel.fit(base.typical.diffused, LabelShares(base.class_prior))
    unseen[PROPAGATION] = propagation(base.held_out.diffused)

    plausibility = _plausibility(base, ensembles, rng)
    comparison = ModelComparison(
        unseen, base.targets, base.held_out.situation, base.class_prior, plausibility.prior()
    )
    calibration = comparison.calibration(np.ones(len(base.targets), bool))
    vote = _fit_vote(base, ensembles, calibration, plausibility.propagation)

    fallbacks = {
        name: Fallback(own, ensembles[name]) for name, own in base.maker.selections.items()
    }
    alternatives = Alternatives(fallbacks, propagation, calibration, vote)
    head = ClassifierHead(base.model, base.maker.propagation, ensembles[STACKED], alternatives)
    return head, comparison


def fit(
    inputs: Inputs, mix: Mix, joined: JoinedParts, y: Targets, rng: np.random.Generator
) -> Fitted:
    """Fits the head on the parts' blocks and the labels, and answers for every node."""
    order = rng.permutation(len(y.nodes))
    y = y._replace(nodes=y.nodes[order], matrix=y.matrix[order])
    base = _fit_base_models(inputs, mix, joined, y, rng)
    largest_class = int(base.targets.sum(axis=0).max(initial=1))
    stacker_folds = folds.stratified(base.targets, min(STACKERS, largest_class))
    head, comparison = _fit_head(base, stacker_folds, rng)

    sample, propagated, is_isolated = base.sample, base.propagated, base.maker.is_isolated
    probabilities = held_out.answers(head, joined, propagated, is_isolated)
    probabilities[y.nodes] = y.matrix
    of_rows, model_weight = comparison.cross_validated(stacker_folds)
    # A class's only example is never hidden, and gets the class prior.
    unseen = np.tile(base.class_prior.values, (len(y.nodes), 1))
    unseen[base.rows] = of_rows
    for hidden in base.rest:
        unseen[hidden.rows] = hidden.answers(head, joined, is_isolated)
    named = joined.named(sample), propagated.named(sample), is_isolated[sample]
    estimate = report.estimate(of_rows, model_weight, base.targets, y)
    return Fitted(
        head, probabilities, unseen, estimate, report.reliance(head, *named, joined.all_spans)
    )
