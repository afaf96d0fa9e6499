"""Imports of optional dependencies, with an error that names the extra to install."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Wraps the imports of packages that come with `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, which comes with graphgait's {extra!r} extra: "
            f'run pip install ".[{extra}]" in the checkout',
            name=error.name,
        ) from error
