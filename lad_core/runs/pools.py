"""Where jobs run: in this process, in local worker processes, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from lad_core.errors import LadError


@contextmanager
def local_pool(processes: int) -> Iterator[None]:
    with parallel_config("loky", n_jobs=processes, initializer=_end_with_parent, initargs=(os.getpid(),)):
        yield


def _end_with_parent(parent: int) -> None:
    """However the parent ends, no worker is left behind."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def dask_pool(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise LadError("A scheduler needs Dask; install LAD Lab with its 'dask' extra.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError):
        raise LadError(
            f"No Dask scheduler answers at {address}; check the address, and that it runs."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise LadError(f"The Dask scheduler at {address} has no workers; start one.") from None
        with parallel_config("dask", n_jobs=-1):
            yield
