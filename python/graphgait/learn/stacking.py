"""Stacking: from base models' out-of-fold scores to probabilities.

A stacker has a weight for each base model, and may have a network and boosted trees that
correct the weighted sum.
An ensemble has a stacker for each fold of the labels, fitted without that fold. So each label is
predicted once by a stacker that has not seen it, which gives the estimate. Other nodes get the mean
of all stackers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from graphgait._core import threads
from graphgait._core.checks import Array
from graphgait.features.named import NamedColumns, Names
from graphgait.learn.network import Network, Standardizer, Trainer
from graphgait.learn.objectives import CrossEntropy, Objective
from graphgait.learn.trees import MOST_OUTPUTS, Binning, Booster, Trees
from graphgait.storage.records import Record

#: A few weights need no more rows than this; those of a stacker without a network, fewer still.
WEIGHT_ROWS, LINEAR_ROWS = 4000, 1000
#: A score's scale is taken on the held-out nodes, which may be few or none, and this many others.
TYPICAL_ROWS = 100
#: L2 penalties: of a weight that has a default, of any other weight, and of a class's bias.
DEFAULT_PENALTY, WEIGHT_PENALTY, BIAS_PENALTY = 20, 8, 10
#: Training ends after this many passes in a row that gain less than a share of the loss.
PATIENCE, LEAST_GAIN, MOST_PASSES = 2, 0.004, 60
#: With fewer labels than this, a network could gain on the held-out ones by chance.
FEWEST_ROWS = 50
#: A network grows with the square of the classes, so it also needs this many labels for each.
FEWEST_PER_CLASS = 4
#: Trees are grown so many at a time, and at most so many in all.
TREES_AT_ONCE, MOST_TREES = 10, 300
#: Weights of the network and of the trees. Their posterior mean is taken, and then no trees if
#: theirs is below the least.
LEAST_WEIGHT = 0.1
BLENDS = ((1, 0), (0.75, 0.25), (0.75, 0.5), (0.5, 0.5), (0.5, 0.75), (0.25, 0.75), (0, 1))


class StackerInput(NamedTuple):
    """What a stacker reads of some nodes."""

    #: Nodes by base models by classes.
    scores: NamedColumns
    #: More columns, for its network and its trees.
    context: NamedColumns

    @classmethod
    def gathered(cls, pieces: Sequence[StackerInput], rows: Array) -> StackerInput:
        """These rows of the concatenated pieces."""
        return cls(*(NamedColumns.concatenate(own).take(rows) for own in zip(*pieces, strict=True)))

    def flat(self) -> Array:
        """A row of all values for each node."""
        scores = self.scores.values
        return np.hstack([scores.reshape(len(scores), -1), self.context.values])


@dataclass(frozen=True, eq=False)
class Stacker(Record, tag="stacker"):
    """A weight for each base model, a bias for each class, and perhaps corrections."""

    weights: Array
    bias: Array
    network: Network | None = None
    trees: Trees | None = None

    def logits(
        self, scores: Array, inputs: Array | None = None, bins: Array | None = None
    ) -> Array:
        """From the base models' scores, and from the inputs of its network and trees if it has
        any."""
        logits = self.weights @ scores + self.bias
        if self.network is not None and inputs is not None:
            logits = logits + self.network(inputs)
        return logits if self.trees is None or bins is None else logits + self.trees(bins)


@dataclass(frozen=True, eq=False)
class Ensemble(Record, tag="ensemble"):
    """The stackers of all folds, and the names of what they read, in their order."""

    score_names: tuple[str, ...]
    context_names: tuple[str, ...]
    stackers: tuple[Stacker, ...]
    #: None if no network was trained.
    standardizer: Standardizer | None
    objective: Objective
    #: The columns that only the trees read, and the bins of all theirs; None without trees.
    tree_columns: tuple[str, ...] = ()
    binning: Binning | None = None

    def __post_init__(self) -> None:
        self.require(len(self.stackers) > 0, "the number of stackers")
        for stacker in self.stackers:
            stacker.require_shapes(weights=(len(self.score_names),), bias=(None,))
            self.require((stacker.trees is None) == (self.binning is None), "the trees' bins")
            width = len(self.score_names) * len(stacker.bias) + len(self.context_names)
            if stacker.network is not None:
                fits = self.standardizer is not None and self.standardizer.width == width
                self.require(fits and stacker.network.num_inputs == width, "the number of inputs")

    def __call__(self, given: StackerInput) -> Array:
        """The probabilities. It passes over the columns that it was not fitted on."""
        scores, inputs = given.scores.select(self.score_names), None
        if self.standardizer is not None:
            own = StackerInput(scores, given.context.select(self.context_names))
            inputs = self.standardizer(own.flat())
        bins = None
        if self.binning is not None:
            bins = self.binning(self.tree_inputs(StackerInput(scores, given.context)))
        logits = (stacker.logits(scores.values, inputs, bins) for stacker in self.stackers)
        return np.mean(list(map(self.objective.probabilities, logits)), axis=0)

    def tree_inputs(self, given: StackerInput) -> Array:
        """The last class's scores where there are at most two, the weighted sum, and the
        columns."""
        scores = given.scores.values
        weights = np.mean([stacker.weights for stacker in self.stackers], axis=0)
        last = [scores[:, :, -1]] if scores.shape[2] <= 2 else []
        context = given.context.select(self.context_names + self.tree_columns).values
        return np.hstack([*last, weights @ scores, context])


def _fit_linear(
    scores: NamedColumns,
    targets: Array,
    typical: Array,
    default_weights: Mapping[str, float],
    objective: Objective,
) -> Stacker:
    """Fits non-negative weights, and biases. With few labels they stay near the defaults."""
    rows, models, classes = scores.values.shape
    pooled = np.concatenate([scores.values, typical[:TYPICAL_ROWS]])
    means = pooled.mean(axis=0)
    scales = np.sqrt(np.square(pooled - means).mean(axis=(0, 2))).clip(min=0.02)
    if objective == CrossEntropy(multilabel=True):
        default_bias = special.logit((targets.sum(axis=0) + 0.5) / (rows + 1))
    else:  # the scores themselves tell how common each class is
        default_bias, means[:] = np.zeros(classes), means.mean(axis=1, keepdims=True)
    table = ((scores.values - means) / scales[:, None]).transpose(1, 0, 2).reshape(models, -1)
    default = np.r_[[default_weights.get(name, 0.0) for name in scores.names], default_bias]
    has_default = [name in default_weights for name in scores.names]
    penalties = np.r_[
        np.where(has_default, DEFAULT_PENALTY, WEIGHT_PENALTY), [BIAS_PENALTY] * classes
    ]

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        weights, bias = np.split(values.astype(np.float32), [models])
        logits = (weights @ table).reshape(rows, classes) + bias
        at_logits, of_penalty = objective.gradient(logits, targets), penalties * (values - default)
        loss = objective.loss(logits, targets) + of_penalty @ (values - default) / 2
        gradient = np.concatenate([table @ at_logits.ravel(), at_logits.sum(axis=0)]) + of_penalty
        return loss / max(rows, 1), gradient / max(rows, 1)

    bounds = [(0, None)] * models + [(None, None)] * classes
    options = {"maxiter": 40, "ftol": 1e-5}
    found = optimize.minimize(
        loss_and_gradient, default, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    ).x
    weights = found[:models] / scales
    return Stacker(
        weights.astype(np.float32), (found[models:] - weights @ means).astype(np.float32)
    )


def _with_networks(
    linear: Ensemble,
    given: StackerInput,
    targets: Array,
    folds: Array,
    held_out: Array,
    rng: np.random.Generator,
) -> Ensemble:
    """Trains a network for each stacker while the held-out labels gain from it, which may be not at
    all. Each fold's rows of the `held_out` logits are overwritten, from the pass that was best on
    the other folds."""
    scores, count, objective = given.scores.values, len(linear.stackers), linear.objective
    seen = [np.flatnonzero(folds != fold) for fold in range(count)]
    unseen = [np.flatnonzero(folds == fold) for fold in range(count)]
    inputs = given.flat()
    standardizer = Standardizer.fit(inputs)
    inputs = standardizer(inputs)
    trainers = [
        Trainer(inputs, stacker.logits(scores), targets, objective.gradient, own)
        for stacker, own in zip(linear.stackers, rng.spawn(count), strict=True)
    ]

    def one_pass(fold: int) -> tuple[Stacker, Array]:
        trainers[fold].train(seen[fold], batch=max(len(folds) // 50, 256), rate=0.004, decay=1)
        stacker = replace(linear.stackers[fold], network=trainers[fold].network())
        return stacker, stacker.logits(scores[unseen[fold]], inputs[unseen[fold]])

    def by_fold(logits: Sequence[Array]) -> Array:
        pairs = zip(logits, unseen, strict=True)
        return np.array([objective.loss(own, targets[rows]) for own, rows in pairs])

    losses = by_fold([held_out[rows] for rows in unseen])
    best, least, least_on_others, stale = linear.stackers, losses.sum(), losses.sum() - losses, 0
    for _ in range(MOST_PASSES):
        stackers, logits = zip(*threads.each(one_pass, range(count)), strict=True)
        losses = by_fold(logits)
        loss = losses.sum()
        for fold in np.flatnonzero(loss - losses < least_on_others):
            held_out[unseen[fold]], least_on_others[fold] = logits[fold], loss - losses[fold]
        stale = 0 if loss < least * (1 - LEAST_GAIN) else stale + 1
        if loss < least:
            best, least = stackers, loss
        if stale == PATIENCE:
            break
    return replace(linear, stackers=best, standardizer=standardizer)


def _with_trees(
    ensemble: Ensemble,
    given: StackerInput,
    targets: Array,
    folds: Array,
    held_out: Array,
    rng: np.random.Generator,
) -> Ensemble:
    """Boosts each stacker's weighted sum while the held-out labels gain from it, and blends that
    with the network. `held_out` are the network's logits, and are overwritten."""
    scores, objective, inputs = given.scores.values, ensemble.objective, ensemble.tree_inputs(given)
    bins = (binning := Binning.fit(inputs))(inputs)
    boosters = [
        Booster(
            bins, stacker.logits(scores), targets, np.flatnonzero(folds != fold), objective, own
        )
        for fold, (stacker, own) in enumerate(
            zip(ensemble.stackers, rng.spawn(len(ensemble.stackers)), strict=True)
        )
    ]

    def unseen() -> Array:
        return np.array([booster.logits for booster in boosters])[folds, np.arange(len(folds))]

    linear = best = unseen()
    least, count, stale = np.inf, 0, 0
    while stale < PATIENCE and len(boosters[0].grown) < MOST_TREES:
        threads.each(lambda booster: booster.grow(TREES_AT_ONCE), boosters)
        loss = objective.loss(logits := unseen(), targets)
        stale = 0 if loss < least * (1 - LEAST_GAIN / 4) else stale + 1
        if loss < least:
            best, least, count = logits, loss, len(boosters[0].grown)

    losses = [
        objective.loss(linear + a * (held_out - linear) + b * (best - linear), targets)
        for a, b in BLENDS
    ]
    of_network, of_trees = special.softmax(-np.array(losses)) @ BLENDS
    if of_trees < LEAST_WEIGHT:
        return replace(ensemble, tree_columns=())
    held_out[:] = linear + of_network * (held_out - linear) + of_trees * (best - linear)
    stackers = tuple(
        replace(
            own,
            network=own.network and own.network.scaled(of_network),
            trees=booster.trees(count, of_trees),
        )
        for own, booster in zip(ensemble.stackers, boosters, strict=True)
    )
    return replace(ensemble, stackers=stackers, binning=binning)


def fit_ensemble(
    given: StackerInput,
    targets: Array,
    folds: Array,
    rng: np.random.Generator,
    *,
    typical: NamedColumns,
    default_weights: Mapping[str, float],
    objective: Objective,
    with_network: bool,
    tree_columns: Names | None = None,
) -> tuple[Ensemble, Array]:
    """The ensemble, and each row's probabilities from the stacker that has not seen it.

    `typical` has the scores of a sample of all nodes. `default_weights` are those of some
    standardised scores, by name, before any label is seen; the others' are 0. With a network it
    also tries trees, unless `tree_columns` is None. Those are the context that only they read.
    """
    scores, most_rows = given.scores, WEIGHT_ROWS if with_network else LINEAR_ROWS

    def without(fold: int) -> Stacker:
        rows = np.flatnonzero(folds != fold)[:most_rows]
        return _fit_linear(
            scores.take(rows), targets[rows], typical.values, default_weights, objective
        )

    stackers = tuple(threads.each(without, range(folds.max(initial=0) + 1)))
    held_out = np.empty_like(targets)
    for fold, stacker in enumerate(stackers):
        held_out[folds == fold] = stacker.logits(scores.values[folds == fold])
    context = tuple(name for name in given.context.names if name not in (tree_columns or ()))
    ensemble = Ensemble(scores.names, context, stackers, None, objective)
    if with_network and len(targets) >= max(FEWEST_ROWS, FEWEST_PER_CLASS * targets.shape[1]):
        own = given._replace(context=given.context.select(context))
        ensemble = _with_networks(ensemble, own, targets, folds, held_out, rng)
        if tree_columns is not None and targets.shape[1] <= MOST_OUTPUTS:
            ensemble = replace(ensemble, tree_columns=tree_columns)
            ensemble = _with_trees(ensemble, given, targets, folds, held_out, rng)
    return ensemble, objective.probabilities(held_out)
