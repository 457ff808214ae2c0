"""Write a study's report from its store, even if the study is unfinished or still running."""

import argparse

from neuroopt.cli.flags import add_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("folder", metavar="DIR", help="the folder that `neuroopt compare` wrote")
    add_flag(parser, "--pdf", "write figures as PDF as well as SVG", default=False)


def run(args: argparse.Namespace) -> None:
    """Print the verdict, and where the page is."""
    from neuroopt.study.report.terminal import format_verdict
    from neuroopt.study.results import load_study

    study = load_study(args.folder)

    from neuroopt.study.report.writer import write_report  # slow to load, so after that check

    page = write_report(study, pdf=args.pdf)
    print(format_verdict(study), f"Wrote {page}.", sep="\n\n")
