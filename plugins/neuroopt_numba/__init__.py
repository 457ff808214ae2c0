"""The fast evaluator: layers, activation and loss fused in one vectorised, threaded kernel."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import neuroopt

# A container sees all the cores of its host, however few it may keep busy.
_CONTAINER_QUOTA = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class NumbaBackend:
    """Fused float32 kernels for the processor at hand, compiled once by Numba."""

    automatic: ClassVar[bool] = True

    threads: int | None = neuroopt.option(
        None,
        "The most threads to use. By default the usable cores, "
        "lowered by NUMBA_NUM_THREADS or OMP_NUM_THREADS.",
        minimum=1,
        maximum=1024,
    )

    def prepare(
        self,
        network: neuroopt.Network,
        X: neuroopt.Array,
        targets: neuroopt.Targets,
        loss: neuroopt.Loss,
    ) -> neuroopt.Evaluator | None:
        """Load the kernels, or compile them on first use. Decline if Numba is switched off."""
        import numba

        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return None
        from neuroopt_numba.evaluator import FusedEvaluator

        return FusedEvaluator(network, X, targets, loss, self.threads or default_threads())


def default_threads() -> int:
    """The cores that this process may use, or fewer if the environment says so."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # OpenMP allows a list, one number per level of nesting.
    asked = [os.getenv(name, "").split(",")[0] for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")]
    limits = [cores or 1, *(int(text) for text in asked if text.strip().isdecimal())]
    with suppress(OSError, ValueError):  # there is no such file, or its quota is "max"
        quota, period = map(int, _CONTAINER_QUOTA.read_text().split())
        limits.append(quota // period)
    return max(1, min(limits))


@neuroopt.hookimpl
def neuroopt_backends() -> dict[str, type]:
    return {"numba": NumbaBackend}
