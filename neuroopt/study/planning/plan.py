"""From a specification to the list of its runs, each with the hash that identifies it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from neuroopt.core.errors import NeurooptError
from neuroopt.study.planning.cases import Case, Entrant, entrant, load_cases
from neuroopt.study.planning.identity import Fingerprint, digest, host_source
from neuroopt.study.problems.trials import derive_seed
from neuroopt.study.running.bench import Job
from neuroopt.study.specification.entries import Specification
from neuroopt.study.storage.store import Planned

MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Plan:
    """`rows` are in the order of the tables, and `jobs` in the order in which to run them."""

    specification: Specification
    entrants: list[Entrant]
    cases: list[Case]
    rows: list[Planned]
    jobs: list[Job]

    def objects(self) -> dict[str, tuple[str, Fingerprint]]:
        """What the jobs refer to, with a name for each, by hash."""
        named = [(each.name, each.optimizer) for each in self.entrants]
        for case in self.cases:
            named += [(case.name, case.source.problem), (f"the loss of {case.name}", case.trials)]
        return {fingerprint.hash: (name, fingerprint) for name, fingerprint in named}


def make_plan(specification: Specification, clock: str) -> Plan:
    """Check everything that can be checked without running an optimizer.

    `clock` names the hardware, which is part of a budget in seconds.
    """
    entrants = [entrant(entry, baseline=False) for entry in specification.optimizers]
    for baseline in (entrant(entry, baseline=True) for entry in specification.baselines):
        if not any(baseline.name == each.name for each in entrants):
            entrants.append(baseline)
    _check_distinct("optimizer", entrants)
    total = len(entrants) * sum(entry.settings.n_runs for entry in specification.data)
    if total > MAX_RUNS:
        raise NeurooptError(f"a study of {total:,} runs is past the limit of {MAX_RUNS:,}.")
    cases = load_cases(specification.data, specification.seed)
    _check_distinct("data set", cases)

    source = host_source()
    rows: list[Planned] = []
    jobs: dict[str, Job] = {}
    for case in cases:
        host = source + clock * bool(case.entry.settings.max_time)
        runs = range(case.entry.settings.n_runs)
        by_name = {each.name: _jobs(case, each, runs, host) for each in entrants_of(case, entrants)}
        for name, own in by_name.items():
            rows += [Planned(case.name, name, job.run, job.key) for job in own]
        # Optimizers take turns: they share each trial, and the machine's slow spells.
        jobs |= {own[run].key: own[run] for run in runs for own in by_name.values()}
    entrants = [each for each in entrants if any(entrants_of(case, [each]) for case in cases)]
    return Plan(specification, entrants, cases, rows, list(jobs.values()))


def entrants_of(case: Case, entrants: Sequence[Entrant]) -> list[Entrant]:
    """All of them, except that a gradient baseline is only for networks with a smooth loss."""
    chosen = []
    for each in entrants:
        if each.needs_gradient and not (each.baseline or case.has_gradient):
            raise NeurooptError(
                f"{each.name} needs gradients, and {case.name} or its loss has none. "
                "Remove one of them, or use a smooth loss such as log_loss."
            )
        if not (each.needs_gradient and each.baseline) or (case.is_network and case.has_gradient):
            chosen.append(each)
    return chosen


def _jobs(case: Case, each: Entrant, runs: range, host: str) -> list[Job]:
    problem, trials, optimizer = case.source.problem, case.trials, each.optimizer
    needs = problem.hash, trials.hash, optimizer.hash
    versions = problem.versions | trials.versions | optimizer.versions
    jobs = []
    for run in runs:
        seed = derive_seed(trials.item.seed, "search", each.label, run)
        key = digest(host, case.hash, optimizer.hash, run, seed)
        jobs.append(Job(key, *needs, each.method, run, seed, case.backend, versions))
    return jobs


def _check_distinct(kind: str, members: Sequence[Case] | Sequence[Entrant]) -> None:
    for name, count in Counter(member.name for member in members).items():
        if count > 1:
            raise NeurooptError(
                f"the {kind} {name!r} is listed {count} times. Remove one, or give each a name."
            )
