"""The encoders as plain torch modules: no loops, no files, no sampling."""

from graphgait._core import extras

with extras.needs("train"):
    from graphgait.nn.gralsp import GraLSPBatch, GraLSPLayer, GraLSPModel, Neighbourhoods
    from graphgait.nn.mlgcl import MLGCLBatch, MLGCLModel, View
    from graphgait.nn.ops import Block

__all__ = [
    "Block",
    "GraLSPBatch",
    "GraLSPLayer",
    "GraLSPModel",
    "MLGCLBatch",
    "MLGCLModel",
    "Neighbourhoods",
    "View",
]
