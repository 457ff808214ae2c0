"""Apply a model to a table, and write the predictions as CSV.

Columns are matched by name. Rows keep their order, and ids are copied.
"""

import argparse

from neuroopt.cli.table_options import add_format_arguments, table_options
from neuroopt.data.options import FileFormat


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="a file written by train or save_model")
    parser.add_argument(
        "data", metavar="DATA", help="a table file, openml:ID, or a data set's name"
    )
    parser.add_argument("--out", metavar="FILE.csv", required=True, help="the file to write")
    add_format_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Write the predictions, and say what was done."""
    from neuroopt.core.files import check_output
    from neuroopt.models.model_file import load_model
    from neuroopt.models.predicting import predict_file

    check_output(args.out, inputs=[args.model, args.data])
    form = FileFormat(**table_options(args))
    print(*predict_file(load_model(args.model), args.data, args.out, form), sep="\n")
