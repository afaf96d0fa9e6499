"""Random walks, anonymous walks and their distributions."""

from graphgait.walks.anonymous import WalkDistribution, anonymize, walk_distribution
from graphgait.walks.plan import WalkPlan, iter_walks, random_walks

__all__ = [
    "WalkDistribution",
    "WalkPlan",
    "anonymize",
    "iter_walks",
    "random_walks",
    "walk_distribution",
]
