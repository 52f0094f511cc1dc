"""Where jobs run: in this process, in local worker processes, or on a Dask cluster."""

import atexit
import gc
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from itertools import islice
from typing import Any
from uuid import uuid4

import psutil
from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import process_executor

from lad_core.errors import LadError

# A pool calls `prepare(i)` only when job i is about to start, so that few scenarios are in memory at once.
# It yields (i, the job's result), or (i, None) for a job that takes its process down.
Prepare = Callable[[int], Callable[[], Any]]
Finished = Iterator[tuple[int, Any]]


def run_locally(jobs: Sequence[int], prepare: Prepare, processes: int, code: str) -> Finished:
    """Workers stay for the next call with the same `code`; they would not notice that it has changed."""
    waiting = set(jobs)
    try:
        with parallel_config("loky", initializer=_set_up_worker, initargs=(os.getpid(), code)):
            pool = Parallel(processes, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        for job, result in pool(delayed(_numbered)(job, prepare(job)) for job in jobs):
            waiting.remove(job)
            yield job, result
    except BrokenExecutor:
        if len(jobs) == 1:
            yield jobs[0], None
            return
        # One death takes the whole pool with it. One job at a time shows which is to blame.
        for job in sorted(waiting):
            yield from run_locally([job], prepare, processes, code)


def _numbered(job: int, work: Callable[[], Any]) -> tuple[int, Any]:
    return job, work()


def _set_up_worker(parent: int, code: str) -> None:
    # loky would take importing torch for a memory leak, and restart the worker. It has no setting for that.
    process_executor._MAX_MEMORY_LEAK_SIZE = 2**31
    # Collecting while the libraries load, and taking them apart at the end, would each cost most of a second.
    gc.set_threshold(100_000)
    atexit.register(os._exit, 0)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(pid: int) -> None:
    """Not by `os.getppid()`, which on Windows goes on naming a parent that has ended."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise LadError("A scheduler needs Dask; install LAD Lab with its 'dask' extra.") from None
    try:
        return distributed.Client(address, timeout=10)
    except Exception as error:  # a scheduler of another version may raise anything
        if address.startswith(("tls://", "wss://")):
            raise LadError(
                f"There is no secure connection to {address}; check that it runs, and set the certificates "
                "under distributed.comm.tls in Dask's configuration."
            ) from None
        if isinstance(error, OSError | ValueError):
            raise LadError(
                f"No Dask scheduler answers at {address}; check the address, and that it runs."
            ) from None
        raise LadError(
            f"The Dask scheduler at {address} does not understand this client ({error}); "
            f"install distributed {distributed.__version__} on it and on its workers."
        ) from None


def run_on_dask(jobs: Sequence[int], prepare: Prepare, address: str) -> Finished:
    """Through Dask's own client, because joblib's backend can wait for ever once a worker is lost."""
    client = _connect(address)
    from distributed import KilledWorker, wait

    unsent, running = iter(jobs), dict[Any, int]()
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # data inside a task survives a lost worker
        while True:
            try:
                client.wait_for_workers(1, timeout=60)
                room = 2 * sum(client.nthreads().values()) - len(running)
                for job in islice(unsent, max(room, not running)):
                    running[client.submit(prepare(job), key=f"lad-{uuid4().hex}")] = job
                if not running:
                    return
                with suppress(TimeoutError):
                    for future in wait(list(running), timeout=5, return_when="FIRST_COMPLETED").done:
                        try:
                            result = future.result(timeout=5)
                        except KilledWorker:
                            result = None
                        yield running.pop(future), result
            except Exception as error:
                raise LadError(
                    f"The Dask cluster at {address} failed ({error}); "
                    "check that it has workers with this version of LAD Lab, then resume."
                ) from None
