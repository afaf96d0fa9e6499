"""The papers' encoders and their training. These, and the modules in `nn`, are the only torch."""

from graphgait._core import extras

with extras.needs("train"):
    import torch as torch
