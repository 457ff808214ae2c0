"""Declaring flags, so that a flag reads and parses the same in every command."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from neuroopt.core.errors import check_count
from neuroopt.core.network import ACTIVATIONS

# The flags of several commands, each with its metavar and its help.
_SHARED = {
    "--activation": ("NAME", f"of the hidden units: {', '.join(ACTIVATIONS)}"),
    "--alpha": ("X", "the L2 penalty, as in scikit-learn's MLP"),
    "--backend": ("SPEC", "the evaluator; see `neuroopt list backends`"),
    "--class-weight": ("balanced", "give every class the same total weight"),
    "--folds": ("N", "folds of cross-validation"),
    "--hidden": ("16,8", "units per hidden layer, or 0 for none"),
    "--json": (None, "print the results as one JSON object"),
    "--loss": ("SPEC", "the training loss; see `neuroopt list losses`"),
    "--max-evals": ("N", "evaluations per run"),
    "--max-time": ("SECONDS", "time per run"),
    "--optimizer": ("SPEC", "such as de, pso:population_size=20, de+lbfgs or file.py:Class"),
    "--seed": ("N", "the seed of every random choice"),
    "--select": ("WHAT", "search for some of inputs,units,activation"),
    "--select-penalty": ("X", "higher selects a smaller network"),
    "--validation-fraction": ("X", "the share of the training data that picks the result"),
}


def add_flag(
    parser: Any,
    flag: str,
    help: str | None = None,
    metavar: str | None = None,
    *,
    usual: object = None,
    **keywords: Any,
) -> None:
    """Declare a flag of a command, on a parser or on one of its groups.

        add_flag(parser, "--seed", usual=0)
        add_flag(parser, "--block", "a block's side in pixels", "N", usual=8)

    A flag of the built-in commands, such as --optimizer or --max-evals, brings its own help and
    metavar. The metavar says how the value is read: N is a whole number, X and SECONDS are numbers,
    N,N and 16,8 are lists, and any other is text. A flag without a metavar is a switch.

    A flag that was not typed is None, so that the function behind the command keeps its own
    default; `usual` only shows that default in the help. `keywords` go to `add_argument`.
    """
    shared_metavar, shared_help = _SHARED.get(flag, (None, ""))
    help, metavar = help or shared_help, metavar or shared_metavar
    if keywords.get("action") == "append":
        help += "; may be repeated"
    if usual is not None:
        shown = f"{usual:,.12g}" if isinstance(usual, int | float) else usual
        help += f" (default: {shown})"
    if metavar:
        keywords = {"metavar": metavar, "type": _READERS.get(metavar, str)} | keywords
    elif "choices" not in keywords:
        keywords = {"action": "store_true", "default": None} | keywords
    parser.add_argument(flag, help=help.replace("%", "%%"), **keywords)


def given_flags(args: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of `names` that were typed, as keywords."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def _whole(text: str) -> int:
    """20000, 20_000 or 2e4. Ranges are checked where the value is used."""
    try:
        return int(text)
    except ValueError:
        return check_count("it", float(text))


def _wholes(text: str) -> tuple[int, ...]:
    return tuple(map(_whole, text.split(",")))


def _layers(text: str) -> tuple[int, ...]:
    return () if text == "0" else tuple(check_count("it", size) for size in _wholes(text))


def _reader(read: Callable[[str], Any], wanted: str) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return read(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"must be {wanted}, got {text!r}") from None

    return checked


_READERS = {
    "N": _reader(_whole, "a whole number"),
    "X": _reader(float, "a number"),
    "SECONDS": _reader(float, "a number of seconds"),
    "N,N": _reader(_wholes, "whole numbers with commas between them"),
    "16,8": _reader(_layers, "sizes such as 16,8, or 0"),
}
