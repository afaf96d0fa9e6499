"""Parts: each turns a graph and prepared features into one block of columns."""

from graphgait.parts import weights
from graphgait.parts.adjacency import AdjacencyRows
from graphgait.parts.base import Inputs, Part
from graphgait.parts.community import Community
from graphgait.parts.features import OwnFeatures
from graphgait.parts.mix import Mix
from graphgait.parts.neighbourhood import Neighbourhood
from graphgait.parts.position import Position
from graphgait.parts.role import Role

#: Each part by the name that users know it by.
PARTS: dict[str, type[Part]] = {
    part.name: part
    for part in (OwnFeatures, Neighbourhood, Community, AdjacencyRows, Position, Role)
}

__all__ = ["PARTS", "Inputs", "Mix", "Part", "weights"]
