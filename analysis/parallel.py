"""One way to do many independent jobs: on this computer's cores, or on a Dask cluster."""

import contextlib
import functools
import logging
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future, wait
from contextvars import ContextVar
from typing import Any, TypeVar

import cloudpickle
from threadpoolctl import threadpool_limits

from app.errors import DecklabError
from app.progress import Meter

Job = TypeVar("Job")
Result = TypeVar("Result")
Deliver = Callable[[int, Any], None]
Advance = Callable[[int, float], None]  # a job's index, and the share of it that is done

# New processes spend seconds on importing and compiling, which less work than this never wins back.
WORTH_SHARING_S = 12.0
CONNECT_S = 10
LISTEN_S = 0.2  # how often the workers' progress is collected
IDLE_S = 60  # after which a worker ends, should this process have been killed
# The cores are shared out by job. Threads within one would fight for them, and round differently.
BLAS_THREADS = 1

# Inside a job, who is told of its progress. In a worker process, the way to its parent.
_listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)
_to_parent: ContextVar[Any] = ContextVar("to_parent", default=None)


def parallel_map(
    function: Callable[[Job], Result],
    jobs: Iterable[Job],
    description: str = "Working",
    scheduler: str | None = None,
    progress: bool = True,
    long: bool = False,
) -> list[Result]:
    """`function(job)` for every job, in the jobs' order.

    Where a job runs is not known in advance, and a cluster may run it twice, so it must carry its
    own seed and change nothing. A job that calls this function does that work by itself.
    `long` says that the work is known to be worth starting processes for.
    """
    jobs = list(jobs)
    if outer := _listener.get():
        return [
            _run(function, job, index, lambda index, share: outer((index + share) / len(jobs)))
            for index, job in enumerate(jobs)
        ]
    results: dict[int, Result] = {}
    shares = [0.0] * len(jobs)
    with Meter(description, len(jobs), progress) as meter:

        def advance(index: int, share: float) -> None:
            if share > shares[index]:
                meter.advance(share - shares[index])
                shares[index] = share

        def deliver(index: int, result: Result) -> None:
            results[index] = result
            advance(index, 1)

        if scheduler:
            _on_cluster(function, jobs, deliver, scheduler)
        else:
            with threadpool_limits(BLAS_THREADS):
                _on_cores(function, jobs, deliver, advance, long)
    return [results[index] for index in range(len(jobs))]


def report_progress(share: float) -> None:
    """Called by a long job, with the share of it that is done. A cluster's are not collected."""
    if listener := _listener.get():
        listener(share)


def _run(function: Callable[[Job], Result], job: Job, index: int, advance: Advance) -> Result:
    token = _listener.set(functools.partial(advance, index))
    try:
        return function(job)
    finally:
        _listener.reset(token)


@functools.lru_cache(maxsize=4)
def _unpack(function: bytes) -> Any:
    """Unpacked once a process, so that what JAX compiled for one job serves the next."""
    unpacked = cloudpickle.loads(function)
    threadpool_limits(BLAS_THREADS)
    return unpacked


def _run_packed(job: bytes, index: int, function: bytes) -> Any:
    return _run(_unpack(function), cloudpickle.loads(job), index, _tell_parent)


def _tell_parent(index: int, share: float) -> None:
    if news := _to_parent.get():
        news.put((index, share))


def _start_worker(news: Any) -> None:
    # Ctrl-C reaches the whole process group, and only the parent should answer it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _to_parent.set(news)


def _on_cores(
    function: Callable[[Job], Any],
    jobs: Sequence[Job],
    deliver: Deliver,
    advance: Advance,
    long: bool,
) -> None:
    """Work in this process until the jobs that are left look long enough to share out."""
    import loky

    cores = loky.cpu_count()
    durations: list[float] = []
    for index, job in enumerate(jobs):
        left = len(jobs) - index
        # The first job pays for compiling, so unless very long it says little about the others.
        typical = statistics.median_low(durations) if len(durations) > 1 else 0
        long = long or sum(durations[:1]) > WORTH_SHARING_S
        if min(cores, left) > 1 and (long or typical * left > WORTH_SHARING_S):
            rest = dict(enumerate(jobs[index:], index))
            return _in_processes(function, rest, deliver, advance, min(cores, left))
        start = time.perf_counter()
        deliver(index, _run(function, job, index, advance))
        durations.append(time.perf_counter() - start)


@contextlib.contextmanager
def _ignoring_the_folder() -> Iterator[None]:
    """Else a new process would import a researcher's random.py in place of Python's own."""
    was_set = bool(os.environ.get("PYTHONSAFEPATH"))
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        yield
    finally:
        if not was_set:
            del os.environ["PYTHONSAFEPATH"]


@_ignoring_the_folder()
def _in_processes(
    function: Callable[[Job], Any],
    jobs: dict[int, Job],
    deliver: Deliver,
    advance: Advance,
    workers: int,
) -> None:
    import loky

    packed, news = cloudpickle.dumps(function), loky.backend.get_context().SimpleQueue()
    pool = loky.ProcessPoolExecutor(
        workers, timeout=IDLE_S, initializer=_start_worker, initargs=(news,)
    )
    try:
        futures: dict[Future[Any], int] = {
            pool.submit(_run_packed, cloudpickle.dumps(job), index, packed): index
            for index, job in jobs.items()
        }
        while futures:
            done = wait(futures, LISTEN_S).done
            while not news.empty():
                advance(*news.get())
            for future in done:
                deliver(futures.pop(future), future.result())
    except BrokenExecutor as error:
        raise DecklabError(
            "A worker process was killed, most often for lack of memory. Close other programs, "
            "or use fewer cores by setting LOKY_MAX_CPU_COUNT (to 2, say)."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)
        news.close()


def _on_cluster(
    function: Callable[[Job], Any], jobs: Sequence[Job], deliver: Deliver, address: str
) -> None:
    """Dask gives a lost worker's jobs to the others, and drops them all if we disconnect."""
    from distributed import KilledWorker, as_completed
    from distributed.utils import silence_logging_cmgr

    # Dask logs a lost connection with tracebacks; the error below says it plainly.
    with silence_logging_cmgr(logging.CRITICAL), _connect(address) as client:
        if not client.nthreads():
            print(f"Waiting for a worker to join the cluster at {address}.", file=sys.stderr)
        # As bytes, because Dask would look inside tuples and dataclasses for tasks of its own.
        packed = [cloudpickle.dumps(job) for job in jobs]
        futures = client.map(
            _run_packed, packed, range(len(jobs)), function=cloudpickle.dumps(function), pure=False
        )
        indices = {future: index for index, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
                deliver(indices[future], future.result())
        except (KilledWorker, CancelledError, ImportError) as error:
            raise DecklabError(
                f"The cluster at {address} could not finish ({type(error).__name__}). Check that "
                "its scheduler is still running, and that its workers have enough memory and this "
                "version of Decklab."
            ) from error


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise DecklabError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            "printed, such as tcp://127.0.0.1:8786, or leave --scheduler out to use this computer."
        ) from error
