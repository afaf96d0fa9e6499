"""Parts: each turns a graph and prepared features into one block of columns."""

from graphgait.features.nodes import retired, weights  # stored models find `retired` by its tags
from graphgait.features.nodes.adjacency import AdjacencyRows
from graphgait.features.nodes.base import Inputs, Part
from graphgait.features.nodes.community import Community
from graphgait.features.nodes.edge_columns import EdgeColumns
from graphgait.features.nodes.features import OwnFeatures
from graphgait.features.nodes.mix import Mix
from graphgait.features.nodes.neighbourhood import Neighbourhood
from graphgait.features.nodes.position import Position
from graphgait.features.nodes.relations import Relations
from graphgait.features.nodes.role import Role

#: Each part by the name that users know it by.
PARTS: dict[str, type[Part]] = {
    part.name: part
    for part in (
        OwnFeatures,
        Neighbourhood,
        Community,
        AdjacencyRows,
        Position,
        Role,
        EdgeColumns,
        Relations,
    )
}
#: Those that need no edge table.
PLAIN_PARTS = [name for name, part in PARTS.items() if part not in (EdgeColumns, Relations)]

__all__ = ["PARTS", "PLAIN_PARTS", "Inputs", "Mix", "Part", "retired", "weights"]
