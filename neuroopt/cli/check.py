"""Check an optimizer, loss, back end or data set, and say what is wrong with it."""

import argparse
from collections import Counter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("spec", metavar="NAME", help="such as de, pso:population_size=20 or file.py:Class")
    add(
        "--kind",
        choices=("optimizer", "loss", "backend", "dataset"),
        help="needed only where two kinds share the name",
    )
    add("--skip", action="append", default=[], metavar="CHECK", help="leave a check out")
    add("--max-evals", type=int, metavar="N", help="of the runs that judge quality (default 2000)")


def run(args: argparse.Namespace) -> int:
    """Print a line per check as it ends. The status is 1 if any failed."""
    from neuroopt.testing import kind_of, run_checks

    budget = {} if args.max_evals is None else {"max_evals": args.max_evals}
    counts: Counter[str] = Counter()
    for outcome in run_checks(args.kind or kind_of(args.spec), args.spec, skip=args.skip, **budget):
        print(outcome, flush=True)
        counts[outcome.status] += 1
    print(f"\n{counts['ok']} passed, {counts['FAILED']} failed, {counts['skipped']} skipped.")
    return int(counts["FAILED"] > 0)
