"""Scores for node classification and link prediction. Each carries its protocol.

scikit-learn takes a second to import, so only the functions that use it do.
"""

from graphgait.data.labels import labelled
from graphgait.evaluation.classes import node_classification
from graphgait.evaluation.classifier import score_classifier
from graphgait.evaluation.forecasts import score_forecast
from graphgait.evaluation.link_splits import LinkSplit, split_links, split_links_by_time
from graphgait.evaluation.links import (
    link_prediction,
    score_link_model,
    score_link_predictor,
    score_links,
)
from graphgait.evaluation.regressor import score_regressor
from graphgait.evaluation.relations import score_relations
from graphgait.evaluation.scores import Scores
from graphgait.evaluation.splits import Split, random_splits
from graphgait.evaluation.streams import score_stream

__all__ = [
    "LinkSplit",
    "Scores",
    "Split",
    "labelled",
    "link_prediction",
    "node_classification",
    "random_splits",
    "score_classifier",
    "score_forecast",
    "score_link_model",
    "score_link_predictor",
    "score_links",
    "score_regressor",
    "score_relations",
    "score_stream",
    "split_links",
    "split_links_by_time",
]
