"""The one way from a name, a file or a Dataset to a Dataset."""

from __future__ import annotations

import os
from collections.abc import Sequence

from neuroopt import registry
from neuroopt.data.dataset import Dataset


def load_dataset(
    source: str | os.PathLike[str] | Dataset,
    *,
    target: str | int | None = None,
    drop: Sequence[str | int] = (),
    group: str | int | None = None,
    task: str | None = None,
) -> Dataset:
    """Load a registered data set or a table file."""
    if isinstance(source, Dataset):
        return source
    dataset: Dataset = registry.resolve("dataset", str(source))
    return dataset
