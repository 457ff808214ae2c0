"""The arguments of every command that reads a table."""

import argparse
import dataclasses
from typing import Any

from neuroopt.data.dataset import TASKS
from neuroopt.data.options import DECIMAL_MARKS, ColumnChoices, FileFormat


def add_column_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare what the columns are for."""
    group = parser.add_argument_group("columns of a file (a name, or a position from 0)")
    one: dict[str, Any] = {"metavar": "COLUMN"}
    many: dict[str, Any] = {**one, "action": "append"}
    group.add_argument("--target", **one, help="what to predict (default: 'target', or the last)")
    group.add_argument("--drop", **many, help="leave this column out")
    group.add_argument("--keep", **many, help="use this column, though it looks like an id")
    group.add_argument("--categorical", **many, help="this column's values are names")
    group.add_argument("--group", **one, help="keep rows that share this value on one side")
    group.add_argument("--task", choices=TASKS, help="default: told from the target")
    group.add_argument("--positive", metavar="LABEL", help="of two classes, the one to detect")


def add_format_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare how the cells are written."""
    group = parser.add_argument_group("format of a file (default: told from its content)")
    group.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns"
    )
    group.add_argument("--decimal", choices=DECIMAL_MARKS, help="the decimal mark")
    group.add_argument("--encoding", metavar="NAME", help="such as cp1252")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def table_options(args: argparse.Namespace) -> dict[str, Any]:
    """Collect what the user typed, as keywords for `load_dataset`."""
    fields = dataclasses.fields(ColumnChoices) + dataclasses.fields(FileFormat)
    given = {field.name: getattr(args, field.name, None) for field in fields}
    return {name: value for name, value in given.items() if value is not None}
