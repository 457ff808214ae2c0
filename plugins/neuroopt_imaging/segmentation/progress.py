"""Showing progress: bars on a terminal, and a line for each step in a log."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from rich import console, markup, progress

Step = TypeVar("Step")


@dataclass(frozen=True)
class Reporter:
    """Writes to standard error, or with `verbose` off, nowhere."""

    verbose: bool

    def say(self, text: str) -> None:
        """Print a line."""
        if self.verbose:
            print(text, file=sys.stderr, flush=True)

    @contextmanager
    def bar(self, title: str) -> Iterator[Callable[[float], None]]:
        """Yield a function that takes the share done."""
        if not (self.verbose and sys.stderr.isatty()):
            self.say(title)
            yield lambda _: None
            return
        with progress.Progress(
            console=console.Console(stderr=True), redirect_stdout=False
        ) as shown:
            task = shown.add_task(markup.escape(f"{title:<44}"), total=1)
            yield lambda done: shown.update(task, completed=done)
            shown.update(task, completed=1)

    def each(self, title: str, steps: Sequence[Step]) -> Iterator[Step]:
        """Go through `steps` under a bar."""
        with self.bar(title) as show:
            for done, step in enumerate(steps):
                show(done / len(steps))
                yield step
