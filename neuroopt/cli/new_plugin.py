"""Write an installable plugin package with a working optimizer and its test."""

import argparse
import shlex

from neuroopt.cli.flags import add_flag


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("name", metavar="NAME", help="the optimizer's name, such as firefly")
    add_flag(parser, "--out", "the folder to make", "DIR", usual="NAME")


def run(args: argparse.Namespace) -> None:
    """Write the package, and print the next steps."""
    from neuroopt.scaffold import new_plugin

    plugin = new_plugin(args.name, args.out)
    folder = shlex.quote(str(plugin.folder.absolute()))
    print(
        f"Wrote {plugin.folder}. The optimizer is in {plugin.folder / plugin.module}.py. Next:\n",
        f"pip install --no-deps -e {folder}",
        f"neuroopt check {plugin.name}",
        f"neuroopt compare --optimizer {plugin.name} --optimizer de",
        sep="\n  ",
    )
