"""Timing rivals side by side, and printing the figures."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence


def seconds_per_call(
    sides: Mapping[str, Callable[[], object]], rounds: int = 5, spell: float = 0.1
) -> dict[str, float]:
    """The median over interleaved rounds, in each of which a side repeats for `spell` seconds.

    Interleaving spreads the machine's moods over all sides. The first round only warms up.
    """
    samples: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds + 1):
        for name, call in sides.items():
            calls, began = 0, time.perf_counter()
            while not calls or time.perf_counter() - began < spell:
                call()
                calls += 1
            samples[name].append((time.perf_counter() - began) / calls)
    return {name: statistics.median(times[1:]) for name, times in samples.items()}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is ready."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
