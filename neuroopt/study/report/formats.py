"""A table as Markdown and as LaTeX, in which users' names stay text."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

# A tabular cannot break across pages, so a longer table is written as several.
_LATEX_ROWS = 40
_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*-`'ßæÆøØłŁœŒ"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "²": r"$^2$",
    "∞": r"$\infty$",
    "\N{EN DASH}": "--",
    "\N{MINUS SIGN}": "$-$",
    "\N{MICRO SIGN}": r"$\mu$",
    **{
        unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): f"$\\{name}$"
        for name in (
            "alpha",
            "beta",
            "gamma",
            "delta",
            "epsilon",
            "eta",
            "lambda",
            "mu",
            "rho",
            "sigma",
        )
    },
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


class Cell(NamedTuple):
    """A figure or a name, perhaps with smaller `detail` such as an interval."""

    text: str
    detail: str = ""
    strong: bool = False


class Table(NamedTuple):
    """`rows` are for reading, and `data` has the full figures for the CSV file.

    The first `n_names` columns hold words, and the others numbers.
    """

    section: str
    name: str
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    n_names: int
    data: pd.DataFrame


def markdown(table: Table) -> str:
    """A pipe table under its title and note."""

    def show(cell: Cell) -> str:
        text = _markdown_text(cell.text)
        return f"{f'**{text}**' if cell.strong else text} {_markdown_text(cell.detail)}".strip()

    rule = [":--" if k < table.n_names else "--:" for k in range(len(table.header))]
    lines = [map(_markdown_text, table.header), rule, *(map(show, row) for row in table.rows)]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"**{_markdown_text(table.title)}.** {_markdown_text(table.note)}\n\n{body}"


def _markdown_text(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", " ".join(text.split()))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex(table: Table) -> str:
    """A tabular to \\input. It needs no package, and uses booktabs' rules if they are loaded."""

    def show(cell: Cell) -> str:
        text = rf"\textbf{{{latex_text(cell.text)}}}" if cell.strong else latex_text(cell.text)
        return rf"{text} {{\scriptsize {latex_text(cell.detail)}}}" if cell.detail else text

    columns = "l" * table.n_names + "r" * (len(table.header) - table.n_names)
    lines = [
        f"% {latex_text(f'{table.title}. {table.note}')}",
        *(rf"\providecommand{{\{rule}rule}}{{\hline}}%" for rule in ("top", "mid", "bottom")),
    ]
    for start in range(0, len(table.rows), _LATEX_ROWS):
        lines += [
            *[r"\par"] * bool(start),
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(map(latex_text, table.header)) + r" \\",
            r"\midrule",
            *(" & ".join(map(show, row)) + r" \\" for row in table.rows[start:][:_LATEX_ROWS]),
            r"\bottomrule",
            r"\end{tabular}",
        ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    """Text that plain pdfLaTeX prints. A character that its fonts lack becomes its code point."""
    return re.sub(r"[^A-Za-z0-9 .,:;()/=+]", _latex_character, " ".join(text.split()))


def _latex_character(match: re.Match[str]) -> str:
    character = match[0]
    if character in _LATEX or "!" <= character <= "~":
        return _LATEX.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"
