"""Where runs are carried out: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec

from goldwire.errors import InputError
from goldwire_tb.toolchain import find_verilator

_CONNECT_TIMEOUT_S = 15


@contextmanager
def local_pool(jobs: int | None) -> Iterator[Executor]:
    """Threads are enough, since each simulator is a process of its own."""
    find_verilator()  # once, before the threads could each start to install it
    pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def cluster_pool(address: str) -> Iterator[Executor]:
    """Dask gives the runs of a lost worker to another, and drops ours when we disconnect."""
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: pip install 'goldwire[cluster]'")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {address}: no Dask scheduler answers: {error}") from None
    with client:
        yield client.get_executor(pure=False)
