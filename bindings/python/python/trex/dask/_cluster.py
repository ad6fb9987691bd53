"""Runs a job's tasks on a cluster, and gives their results in order."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from distributed import Client, LocalCluster, default_client

from ._job import Job

# Enough waiting tasks for an adaptive cluster to grow on.
_LEAST_WINDOW = 8


@contextlib.contextmanager
def connected(client: Client | None) -> Iterator[Client]:
    """That client, or else the current one, or else one for a new local cluster."""
    with contextlib.suppress(ValueError):
        client = client or default_client()
    if client is not None:
        yield client
        return
    # Threads do as well as processes, since coding releases the GIL.
    loopback = "127.0.0.1"
    cluster = LocalCluster(
        processes=False,
        protocol="tcp",
        host=loopback,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{loopback}:0"},
    )
    with cluster, Client(cluster, set_as_default=False) as local:
        yield local


def _same(job: Job) -> Job:
    return job


def run_in_order(
    client: Client,
    task: Callable[..., bytes],
    job: Job,
    arguments: Iterable[tuple[Any, ...]],
    take: Callable[[bytes], object],
) -> None:
    """Gives `take` the result of `task` for each of `arguments`.

    Only a few results exist at once, so a file may be larger than the cluster's memory.
    """
    # A task, unlike scattered data, is made again if its worker dies.
    shared = client.submit(_same, job, pure=False)
    running: deque[Any] = deque()
    try:
        for argument in arguments:
            running.append(client.submit(task, shared, *argument, pure=False))
            window = max(_LEAST_WINDOW, 2 * sum(client.nthreads().values()))
            while len(running) >= window:
                take(running.popleft().result())
        while running:
            take(running.popleft().result())
        # Coding the last blocks takes long enough for a log to grow.
        job.check_unchanged()
    finally:
        # A traceback would keep them alive.
        for future in (*running, shared):
            future.release()
