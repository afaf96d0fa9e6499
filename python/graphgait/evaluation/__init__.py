"""Scores for embeddings: node classification and link prediction. Each carries its protocol."""

from graphgait.evaluation.classes import node_classification
from graphgait.evaluation.classifier import score_classifier
from graphgait.evaluation.links import LinkSplit, link_prediction, score_links, split_links
from graphgait.evaluation.scores import Scores
from graphgait.evaluation.splits import Split, labelled, random_splits

__all__ = [
    "LinkSplit",
    "Scores",
    "Split",
    "labelled",
    "link_prediction",
    "node_classification",
    "random_splits",
    "score_classifier",
    "score_links",
    "split_links",
]
