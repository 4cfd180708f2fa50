"""Joining a Ray cluster, or starting one that nothing outside this machine can reach or hears from."""

import logging
import os
import socket
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

from edge_reid.core import extras
from edge_reid.core.errors import ClusterError, InputError
from edge_reid.core.parallel import usable_cores

LOCAL = "local"
AUTO = "auto"

# Despite its name, on every system this makes Ray use the loopback address. Otherwise it finds its own address by
# asking for the route to a public DNS server, and listens there. Ray reads it when it is imported.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Even with its usage reports off, Ray's first node asks the clouds' metadata addresses where it runs, and has no
# setting against that. With a proxy that names no host, each HTTP request fails before any socket is opened.
_NO_HTTP = {"http_proxy": "http://", "https_proxy": "http://", "no_proxy": "localhost,127.0.0.1,::1"}
LOCAL_ENVIRONMENT = {
    **_LOOPBACK_ONLY,
    **_NO_HTTP,
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, it would upload the working folder, photos and all
}
_JOINING = {
    # One try of about half a minute. Where another program has the port, Ray would make twenty.
    "RAY_gcs_server_port_wait_time_s": "1",
    # Ray would give each worker back after half a second, and whole machines then sit out a job's last batches.
    "RAY_worker_lease_timeout_milliseconds": "120000",
}
_CONNECT_TIMEOUT_S = 10
# Only a copy of the catalogue and some rows pass through it. Ray's default is 30% of the machine's memory.
_LOCAL_STORE_BYTES = 200_000_000


def check_address(address: str) -> None:
    """Refuse what cannot work, before the photos are listed."""
    extras.require("cluster", "A run on Ray")
    if address in (LOCAL, AUTO):
        return
    host, port = _host_and_port(address)
    try:  # Ray itself would go on trying for many minutes
        socket.create_connection((host, port), _CONNECT_TIMEOUT_S).close()
    except (OSError, UnicodeError) as error:
        raise ClusterError(f"no Ray cluster answers at {address} ({error})") from None


@contextmanager
def ray_session(address: str, threads: int | None, gallery_bytes: int) -> Iterator[None]:
    """A block in which this process is a Ray driver. A cluster that it starts has `threads` workers, and ends too."""
    starts_on_loopback = _import_ray()
    import ray

    if ray.is_initialized():
        if address not in (AUTO, ray.get_runtime_context().gcs_address):
            raise ClusterError(f"this program is connected to Ray already: give ray='{AUTO}' to use that cluster")
        yield
        return
    if address == LOCAL and not starts_on_loopback:
        raise ClusterError(
            "this program has imported Ray, which would now listen on the network: set "
            f"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before that import, or call ray.init() and give ray='{AUTO}'"
        )
    try:
        _init(address, threads, gallery_bytes)
        yield
    finally:
        ray.shutdown()


def _init(address: str, threads: int | None, gallery_bytes: int) -> None:
    import ray

    try:
        with _environment(LOCAL_ENVIRONMENT if address == LOCAL else LOCAL_ENVIRONMENT | _JOINING):
            ray.init(
                address,
                num_cpus=(threads or usable_cores()) if address == LOCAL else None,
                object_store_memory=_LOCAL_STORE_BYTES + gallery_bytes if address == LOCAL else None,
                include_dashboard=False,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
    except Exception as error:  # its errors share no base class
        raise ClusterError(_why_not(address, error)) from None


def _why_not(address: str, error: Exception) -> str:
    from ray.exceptions import AuthenticationError

    cause = " ".join(str(error.__cause__ or error).split())
    if address == LOCAL:
        return f"Ray cannot be started here ({cause})"
    if isinstance(error, AuthenticationError):
        return f"the Ray cluster needs its token ({cause})"
    if address == AUTO and isinstance(error, ConnectionError):
        return f"no Ray cluster runs on this machine: start one with `ray start`, or give --ray {LOCAL}"
    return (
        f"the Ray cluster cannot be joined ({cause}): give the address that `ray start` printed, "
        "and run this on one of its machines, with the same versions of Python and Ray"
    )


@cache
def _import_ray() -> bool:
    """Whether a cluster that this process starts will listen on loopback alone."""
    if "ray" in sys.modules:
        return _LOOPBACK_ONLY.items() <= os.environ.items()
    with _environment(LOCAL_ENVIRONMENT):
        import ray  # noqa: F401
    return True


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """The processes that start within the block inherit them. The user's program gets its own back."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def _host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"Ray's address is {LOCAL}, {AUTO}, or HOST:PORT as `ray start` prints it, not '{address}'")
