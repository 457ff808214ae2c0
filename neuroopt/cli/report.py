"""Write a study's report from its store, even if the study is unfinished or still running."""

import argparse

from neuroopt.data.names import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folder", metavar="DIR", help="the folder that `neuroopt compare` wrote")
    parser.add_argument("--pdf", action="store_true", help="write figures as PDF as well as SVG")


def run(args: argparse.Namespace) -> None:
    """Print the verdict, and where the page is."""
    from neuroopt.study.results import load_study

    study = load_study(args.folder)

    from neuroopt.study.report.writer import (
        write_report,
    )  # slow to load, so after the folder's check

    page = write_report(study, pdf=args.pdf)
    print(*map(printable, study.statistics.verdict), f"\nReport: {page}", sep="\n")
