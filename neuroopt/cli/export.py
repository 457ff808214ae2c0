"""Write a model as ONNX, with its preprocessing."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", metavar="MODEL", help="a file written by train or save_model")
    parser.add_argument("--out", metavar="FILE.onnx", required=True, help="the file to write")


def run(args: argparse.Namespace) -> None:
    """Write the graph, and list its inputs and outputs."""
    from neuroopt.core.files import check_output
    from neuroopt.models.model_file import load_model
    from neuroopt.models.onnx_export import export_onnx

    check_output(args.out, inputs=[args.model])
    print(f"Wrote {args.out}:", *export_onnx(load_model(args.model), args.out), sep="\n  ")
