"""Likely links: learned from hidden edges, or by the classic heuristics."""
