"""Reading and encoding side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

import torch

Job = TypeVar("Job")
Done = TypeVar("Done")


def in_threads(work: Callable[[Job], Done], jobs: Iterable[Job], threads: int) -> Iterator[Done]:
    """Results in order. Jobs are drawn only as they are needed, so they may depend on what has happened so far.

    Each thread computes on one core. Threads that share out every convolution instead wait for the slowest, which is
    whichever one a tile reader or the viewer has just pushed aside.
    """
    jobs = iter(jobs)
    with one_core():  # A new thread takes this over when it first asks for it.
        pool = ThreadPoolExecutor(threads, "encoder", torch.get_num_threads)
        try:
            running = deque(pool.submit(work, job) for job in islice(jobs, 2 * threads))
            while running:
                done = running.popleft().result()
                running.extend(pool.submit(work, job) for job in islice(jobs, 1))
                yield done
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def one_core() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
