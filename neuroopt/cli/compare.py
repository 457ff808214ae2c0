"""Compare optimizers on data sets, in paired runs under one budget.

Without arguments: ga, de, pso and aco, beside the baselines, on xor, iris, cancer and heart.
The same command again resumes, and computes only the runs that are new.
"""

import argparse
import shutil
import sys
import textwrap

from neuroopt.cli.table_flags import add_column_flags, add_format_flags
from neuroopt.core.errors import NeurooptError
from neuroopt.data.names import printable
from neuroopt.study.specification.settings import OPTIONS

_SECTIONS = {"runs": "runs and budget", "test_fraction": "splits", "hidden": "network"}
_METAVARS = {"hidden": "16,8", "split_counts": "N,N", "test_rows": "N,N", "max_time": "SECONDS"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.usage = "%(prog)s [STUDY.toml] [--data NAME_OR_FILE]... [--optimizer SPEC]... [options]"
    add = parser.add_argument
    add("study", nargs="?", metavar="STUDY.toml", help="a study file, which flags override")
    add("--data", action="append", metavar="NAME_OR_FILE", help="a data set, problem or table")
    add(
        "--optimizer",
        action="append",
        dest="optimizers",
        metavar="SPEC",
        help="such as de, pso:population_size=20, de+lbfgs or file.py:Class",
    )
    add("--no-baselines", action="store_false", dest="baselines", default=None, help="omit them")
    add("--seed", type=int, metavar="N", help="the seed of the whole study (default 0)")
    add("--out", default="results", metavar="DIR", help="where results go (default: results)")
    add("--no-report", action="store_false", dest="report", help="write no page and no figures")
    add(
        "--set",
        action="append",
        default=[],
        dest="variables",
        metavar="NAME=VALUE",
        help="a variable of the study file, such as a path",
    )

    add_column_flags(parser)
    add_format_flags(parser)

    for name, option in OPTIONS.items():
        if name in _SECTIONS:
            add = parser.add_argument_group(_SECTIONS[name]).add_argument
        several = name in ("hidden", "training_size")
        add(
            f"--{name.replace('_', '-')}",
            action="append" if several else "store",
            metavar=_METAVARS.get(name, "N" if "whole" in option.allowed else "X"),
            help=option.help + " Repeat it to compare several." * several,
        )

    add = parser.add_argument_group("workers").add_argument
    add("--jobs", type=int, metavar="N", help="processes (default: one per core; 0: this one)")
    add("--threads", type=int, default=1, metavar="N", help="threads per process (default 1)")
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster")
    add("--timeout", type=float, metavar="SECONDS", help="record a longer run as failed")
    add("--retry-failed", action="store_true", help="repeat the runs that failed earlier")


def run(args: argparse.Namespace) -> int:
    """Print the table and the verdict. The status is 1 if any run failed."""
    from neuroopt.study.report.terminal import format_summary
    from neuroopt.study.runner import compare
    from neuroopt.study.storage import files

    arguments = {name: value for name, value in vars(args).items() if value != []}
    del arguments["command"], arguments["usage_error"]
    arguments["training_sizes"] = arguments.pop("training_size")
    arguments["variables"] = dict(map(_assignment, args.variables))
    study = compare(**arguments, progress=True)

    width = min(100, shutil.get_terminal_size().columns)
    print("\n" + format_summary(study.summary, study.specification["datasets"], width), end="\n\n")
    if args.report:
        for paragraph in study.statistics.verdict:
            print(textwrap.fill(printable(paragraph), width), end="\n\n")
    written = (files.RUNS, files.CURVES, files.PAGE) if args.report else (files.RUNS,)
    print("Wrote", ", ".join(str(study.folder / name) for name in written))
    if failed := len(study.failures):
        print(
            f"neuroopt: error: {failed:,} of {study.n_planned:,} runs failed; runs.csv says why. "
            "--retry-failed repeats them.",
            file=sys.stderr,
        )
    return int(failed > 0)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise NeurooptError(f"--set takes NAME=VALUE, got {text!r}.")
    return name, value
