"""Running the checks for one item, and wording what they found."""

import inspect
import sys
import textwrap
import traceback
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from neuroopt.core.errors import NeurooptError, check_count, suggest
from neuroopt.registry import KINDS, installed, resolve, specs
from neuroopt.registry.scripts import load_from_script
from neuroopt.testing.backends import BackendSuite
from neuroopt.testing.datasets import DatasetSuite
from neuroopt.testing.losses import LossSuite
from neuroopt.testing.optimizers import DEFAULT_MAX_EVALS, OptimizerSuite
from neuroopt.testing.problems import ProblemSuite
from neuroopt.testing.suite import Fault, NotApplicable, Suite

Status = Literal["ok", "FAILED", "skipped"]

SUITES: dict[str, type[Suite]] = {
    "optimizer": OptimizerSuite,
    "loss": LossSuite,
    "backend": BackendSuite,
    "dataset": DatasetSuite,
    "problem": ProblemSuite,
}
_STOPPED = "It stops at the fault under {}."


class Outcome(NamedTuple):
    """One check: its name, what it wants, how it went, and why if it did not pass."""

    check: str
    wants: str
    status: Status
    reason: str = ""

    def __str__(self) -> str:
        head = f"{self.status:<8}{self.check:<16}{self.wants}"
        reason = textwrap.wrap(self.reason, 92, break_long_words=False, break_on_hyphens=False)
        return "\n".join([head, *(" " * 8 + line for line in reason)])


def run_checks(
    kind: str, spec: Any, *, skip: Collection[str] = (), max_evals: int = DEFAULT_MAX_EVALS
) -> Iterator[Outcome]:
    """Check an optimizer, loss, backend, dataset or problem, given by name or as an object.

    The working folder changes while a check runs, so keep other threads idle.
    """
    if kind not in SUITES:
        raise NeurooptError(f"there are no checks for the kind {kind!r}. {suggest(kind, SUITES)}")
    names, skip = SUITES[kind].names(), [skip] if isinstance(skip, str) else skip
    for name in skip:
        if name not in names:
            raise NeurooptError(f"there is no check {name!r} to skip. {suggest(name, names)}")
    suite = SUITES[kind](_loader(spec) if kind == "dataset" else resolve(kind, spec))
    if isinstance(suite, OptimizerSuite):
        suite.max_evals = check_count("max_evals", max_evals)
    first_to_find: dict[str, str] = {}
    for name in names:
        wants = inspect.getdoc(getattr(suite, f"check_{name}")) or ""
        if name in skip:
            outcome = Outcome(name, wants, "skipped", "As you asked.")
        elif names[0] in first_to_find.values():  # it does not even run
            outcome = Outcome(name, wants, "skipped", _STOPPED.format(names[0]))
        else:
            outcome = Outcome(name, wants, *_attempt(suite, name, first_to_find))
        yield outcome


def check_optimizer(
    optimizer: Any, *, skip: Collection[str] = (), max_evals: int = DEFAULT_MAX_EVALS
) -> None:
    """Raise AssertionError with every fault. `max_evals` is for the runs that judge quality."""
    __tracebackhide__ = True
    _assert_passed(run_checks("optimizer", optimizer, skip=skip, max_evals=max_evals))


def check_dataset(loader: Any, *, skip: Collection[str] = ()) -> None:
    """Raise AssertionError with every fault of a data set, given by its name or its function."""
    __tracebackhide__ = True
    _assert_passed(run_checks("dataset", loader, skip=skip))


def check_problem(problem: Any, *, skip: Collection[str] = ()) -> None:
    """Raise AssertionError with every fault of a problem that has `make(trial)`."""
    __tracebackhide__ = True
    _assert_passed(run_checks("problem", problem, skip=skip))


def check_loss(loss: Any, *, skip: Collection[str] = ()) -> None:
    """Raise AssertionError with every fault of a loss."""
    __tracebackhide__ = True
    _assert_passed(run_checks("loss", loss, skip=skip))


def check_backend(backend: Any, *, skip: Collection[str] = ()) -> None:
    """Raise AssertionError with every way in which a back end departs from the reference."""
    __tracebackhide__ = True
    _assert_passed(run_checks("backend", backend, skip=skip))


def kind_of(spec: str) -> str:
    """The kind that a name is registered as, or that a class in a file has the method of."""
    name = specs.parse(specs.split_chain(spec)[0])[0]
    if ".py:" in name:
        item = load_from_script(name)
        if inspect.isfunction(item):
            needs = [p for p in inspect.signature(item).parameters.values() if p.default is p.empty]
            return "loss" if needs else "dataset"
        kinds = ("optimizer", "problem", "loss", "backend")  # a problem may have `evaluate` too
        return next((kind for kind in kinds if hasattr(item, KINDS[kind].method)), "optimizer")
    found = {e.kind for e in installed().entries if name in (e.name, e.qualified_name)}
    return next((kind for kind in KINDS if kind in found), "optimizer")


def _loader(spec: Any) -> Any:
    """A data set's function. Resolving the name would call it before anything is watched."""
    if not isinstance(spec, str):
        return spec
    return load_from_script(spec) if ".py:" in spec else installed().find("dataset", spec).factory


def _attempt(suite: Suite, name: str, first_to_find: dict[str, str]) -> tuple[Status, str]:
    try:
        with suite.watching():
            getattr(suite, f"check_{name}")()
    except NotApplicable as reason:
        return "skipped", str(reason)
    except (Exception, SystemExit) as error:
        fault = str(error)
        if not isinstance(error, Fault | NeurooptError):
            fault = f"It raised {type(error).__name__}: {fault.rstrip('.')}{_place(error)}."
        advice = getattr(error, "__notes__", [])
        if fault in first_to_find:
            return "skipped", _STOPPED.format(first_to_find[fault])
        # An error that special circumstances provoked may have another cause elsewhere.
        if not advice:
            first_to_find[fault] = name
        return "FAILED", " ".join([fault, *advice])
    return "ok", ""


def _place(error: BaseException) -> str:
    """The author's line that led to an error: the first one outside the host and Python."""
    host = Path(__file__).parents[1]
    for frame in traceback.extract_tb(error.__traceback__):
        file = Path(frame.filename)
        if not file.is_relative_to(host) and file.stem not in sys.stdlib_module_names:
            return f" ({file.name}, line {frame.lineno})"
    return ""


def _assert_passed(outcomes: Iterator[Outcome]) -> None:
    __tracebackhide__ = True
    if faults := [str(outcome) for outcome in outcomes if outcome.status == "FAILED"]:
        raise AssertionError("\n".join(["some of neuroopt's checks failed:", *faults]))
