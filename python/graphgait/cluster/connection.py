"""Connecting to a Ray cluster, or starting a Ray for this machine alone."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from graphgait._core import extras

with extras.needs("ray"):
    import ray

# Ray keeps the first token that it sees for the life of the process.
_TOKEN = secrets.token_hex(32)


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """The Ray in use; else, for the block, the one at this address or a new local one."""
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in (None, "auto", current):
            raise ValueError(
                f"this process is connected to the Ray at {current}, not {address}; leave the "
                "address out, or call ray.shutdown first"
            )
        yield
        return
    if address is None:
        start_local_ray()
    else:
        ray.init(address, log_to_driver=False)
    try:
        yield
    finally:
        ray.shutdown()


def start_local_ray(num_cpus: int | None = None) -> None:
    """A Ray for this machine alone: on loopback, without a dashboard, and reporting to no one.

    Args:
        num_cpus: By default all.

    Example:
        >>> gg.cluster.start_local_ray(2)  # doctest: +SKIP
    """
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this keeps Ray on loopback on every system.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Even with reporting off, Ray asks cloud metadata addresses where it runs. Its processes
        # need no HTTP, and with a proxy that has no host each request fails before it is sent.
        "http_proxy": "http://",
        "no_proxy": "127.0.0.1,localhost",
        # Without a token, Ray would make one and leave it in the home folder.
        "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
    }
    loopback = mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    with mock.patch.dict(os.environ, settings), loopback:
        ray.init(
            "local",
            num_cpus=num_cpus,
            include_dashboard=False,
            log_to_driver=False,
            logging_level="error",
        )
