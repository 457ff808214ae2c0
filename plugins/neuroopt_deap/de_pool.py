"""DE's population, and behind it JADE's archive of the genomes that it replaced last."""

import numpy as np

from neuroopt import Array, kernel


class Pool:
    """One matrix for both, so that a row number can name a donor in either."""

    def __init__(self, start: Array, archive_size: int) -> None:
        self._rows = np.empty((len(start) + archive_size, start.shape[1]), start.dtype)
        self._replaced = 0
        self.population = self._rows[: len(start)]
        self.population[:] = start

    @property
    def with_archive(self) -> Array:
        """The population, then the part of the archive that is filled."""
        return self._rows[: len(self.population) + self._replaced]

    def replace(self, accepted: Array, trials: Array) -> None:
        """Accepted trials take their targets' rows, and those go over the oldest archived."""
        self._replaced = _replace(self._rows, accepted, trials, self._replaced)


@kernel("i8(Gene[:, ::1], b1[::1], Gene[:, ::1], i8)")
def _replace(rows: Array, accepted: Array, trials: Array, replaced: int) -> int:
    n, dimension = trials.shape
    for i in range(n):
        if accepted[i]:
            if len(rows) > n:
                oldest = n + replaced % (len(rows) - n)
                for j in range(dimension):  # Numba's slice assignment is several times slower
                    rows[oldest, j] = rows[i, j]
            for j in range(dimension):
                rows[i, j] = trials[i, j]
            replaced += 1
    return replaced
