"""Write a model as ONNX, with its preprocessing."""

import argparse

from neuroopt.cli.flags import add_flag
from neuroopt.cli.table_flags import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_flag(parser, "--out", "the file to write", "FILE.onnx", required=True)


def run(args: argparse.Namespace) -> None:
    """Write the graph, and list its inputs and outputs."""
    from neuroopt.models.model_file import load_model
    from neuroopt.models.onnx_export import export_onnx
    from neuroopt.toolkit.files import check_output

    check_output(args.out, inputs=[args.model])
    print(f"Wrote {args.out}:", *export_onnx(load_model(args.model), args.out), sep="\n  ")
