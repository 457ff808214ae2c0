"""Show what is installed, from where, with each option."""

import argparse
import dataclasses
import shutil
import sys
import textwrap

from neuroopt.core.errors import NeurooptError, suggest
from neuroopt.registry import KINDS, Entry, installed, options_of

_HEADINGS = {kind: hook.removeprefix("neuroopt_") for kind, (hook, _) in KINDS.items()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    kinds = ", ".join(_HEADINGS.values())
    parser.add_argument("only", nargs="?", metavar="NAME", help=f"such as de, or one of: {kinds}")


def run(args: argparse.Namespace) -> None:
    """Print the entries, then any plugin that failed and any name that clashes."""
    registry = installed()
    for fault in registry.failures + registry.clashes():
        print(f"neuroopt: warning: {fault}", file=sys.stderr)
    known = {*_HEADINGS.values(), *(entry.name for entry in registry.entries)}
    if args.only and args.only not in known:
        raise NeurooptError(f"nothing is named {args.only!r}. {suggest(args.only, known)}")
    for kind, heading in _HEADINGS.items():
        entries = [e for e in registry.of_kind(kind) if args.only in (None, heading, e.name)]
        if entries:
            print(f"{heading.capitalize()}\n", *map(_describe, entries), "", sep="\n")


def _describe(entry: Entry) -> str:
    origin = f"[{entry.package} {entry.version}, plugin {entry.plugin}]"
    lines = [_wrap(f"{entry.name}: {entry.summary} {origin}", indent=2)]
    for name, option in options_of(entry.factory).items():
        default = getattr(entry.factory, name, option.default)
        setting = f"{name} (required)" if default is dataclasses.MISSING else f"{name}={default}"
        lines.append(_wrap(f"{setting:<28}  {option.help} Takes {option.allowed}.", indent=6))
    return "\n".join(lines)


def _wrap(text: str, indent: int) -> str:
    width = max(60, shutil.get_terminal_size((100, 24)).columns)
    hanging = " " * (4 if indent == 2 else 36)
    return textwrap.fill(text, width, initial_indent=" " * indent, subsequent_indent=hanging)
