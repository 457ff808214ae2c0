"""Keeping BLAS on one thread while SciPy's L-BFGS-B runs.

It wakes OpenBLAS's threads for matrices of 20 by 20 at every step. Where the evaluator's threads
or other programs hold the cores, a step then waits a hundred times longer than it works.
"""

import threading
from contextlib import ExitStack

import scipy.optimize  # noqa: F401 (loads the BLAS that the controller has to find)
from threadpoolctl import ThreadpoolController


class _OneThread:
    """The limit holds for the whole process, so the last of overlapping runs lifts it."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController()
        self._lock, self._runs, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._limit.enter_context(self._controller.limit(limits=1, user_api="blas"))
            self._runs += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._limit.close()


ONE_BLAS_THREAD = _OneThread()
