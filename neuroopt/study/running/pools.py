"""Where jobs run: in local worker processes, or in this one."""

from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, TypeAlias

from neuroopt.study.running.bench import Bench, Job
from neuroopt.study.running.workers import Workers
from neuroopt.study.storage.store import Outcome

Finished: TypeAlias = Generator[tuple[Job, Outcome], None, None]


def in_this_process(jobs: Iterable[Job], objects: Mapping[str, Any]) -> Finished:
    """For a debugger or a profiler. Nothing here can stop a run that hangs."""
    bench = Bench(objects)
    return ((job, bench.run(job)) for job in jobs)


def in_workers(jobs: Iterable[Job], workers: Workers, count: int) -> Finished:
    """Yield runs as they end. A few are queued ahead, so that no worker waits for the store."""
    waiting = iter(jobs)
    running: dict[Future[Outcome], Job] = {}
    with ThreadPoolExecutor(count) as threads:
        try:
            while True:
                for job in islice(waiting, 4 * count - len(running)):
                    running[threads.submit(workers.run, job)] = job
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            workers.close()
