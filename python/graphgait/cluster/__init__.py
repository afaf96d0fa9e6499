"""Walks, patterns, embeddings and links, sharded over Ray workers.

The output is exactly the single-machine result. Its folder must be at the same path for every
worker.
"""

from graphgait.cluster.connection import start_local_ray
from graphgait.cluster.embedding import embed
from graphgait.cluster.recommendations import links
from graphgait.cluster.walking import patterns, walks

__all__ = ["embed", "links", "patterns", "start_local_ray", "walks"]
