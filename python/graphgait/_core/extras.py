"""Imports of optional dependencies, with an error that names the extra to install."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager

#: PyPI has no recent torch for these, so the `train` extra leaves it out there.
_WITHOUT_TORCH = {("Darwin", "x86_64"): "Intel Macs", ("Windows", "ARM64"): "Windows on Arm"}


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Wraps the imports of packages that come with `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        remedy = (
            f"which comes with graphgait's {extra!r} extra: "
            f'run pip install ".[{extra}]" in the checkout'
        )
        system = _WITHOUT_TORCH.get((platform.system(), platform.machine()))
        if extra == "train" and system:
            remedy = f"but PyPI has no torch 2.4 or later for {system}; install it another way"
        raise ModuleNotFoundError(f"this needs {error.name}, {remedy}", name=error.name) from error
