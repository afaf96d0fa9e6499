"""From a graph to answers: the nodes' classes, and the likely links."""
