"""Writing the page, and its figures and tables as files."""

import base64
import io
import json
import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
import matplotlib.style
from matplotlib.figure import Figure

from neuroopt.core.files import atomic_write
from neuroopt.study.report import formats
from neuroopt.study.report.figures import MOST_PANELS, plots
from neuroopt.study.report.methods import methods
from neuroopt.study.report.style import SETTINGS, Look, assign_looks
from neuroopt.study.report.tables import tables
from neuroopt.study.results import Study
from neuroopt.study.spreadsheet import write_csv
from neuroopt.study.statistics.wording import counted

_SECTIONS = {
    "results": "Results",
    "convergence": "Convergence",
    "scores": "Scores",
    "targets": "Time to target",
    "tests": "Ranks and tests",
    "failures": "Failures",
}
# Without a date in them, the same study gives the same files.
_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MANIFEST = ".report-files.json"
_DRAWING = threading.Lock()


def write_report(study: Study, pdf: bool = False) -> Path:
    """Write report.html, convergence.png, figures/ and tables/ in the study's folder.

    Figures are SVG files, and PDF too if `pdf` is set now or was for this folder before.
    """
    folder, analysis = study.folder.expanduser(), study.statistics
    earlier = _written_before(folder)
    kinds = ["svg", "pdf"] if pdf or any(name.endswith(".pdf") for name in earlier) else ["svg"]
    assigned = assign_looks(study.specification["optimizers"])
    looks = {name: assigned[name] for name in analysis.names}
    written: list[str] = []

    def place(name: str) -> Path:
        written.append(name)
        (folder / name).parent.mkdir(exist_ok=True)
        return folder / name

    figures = []
    with _our_style():
        for plot in plots(study, looks):
            images = {kind: _render(plot.figure, kind) for kind in kinds}
            for kind, image in images.items():
                _write(place(f"figures/{plot.name}.{kind}"), image)
            if plot.name == "convergence_evaluations":
                _write(place("convergence.png"), _render(plot.figure, "png"))
            size = [round(112 * inches) for inches in plot.figure.get_size_inches()]
            embedded = base64.b64encode(images["svg"]).decode()
            figures.append(plot._asdict() | {"figure": embedded, "size": size})
    shown = tables(analysis)
    for table in shown:
        write_csv(table.data, place(f"tables/{table.name}.csv"))
        _write(place(f"tables/{table.name}.md"), formats.markdown(table).encode())
        _write(place(f"tables/{table.name}.tex"), formats.latex(table).encode())
    _write(folder / "report.html", _page(study, looks, figures, shown).encode(errors="replace"))
    for name in set(earlier) - set(written):
        (folder / name).unlink(missing_ok=True)
    _write(folder / _MANIFEST, json.dumps({"version": 1, "files": written}).encode())
    return folder / "report.html"


def _written_before(folder: Path) -> list[str]:
    """The last report's files. Those that this one lacks would show an older study."""
    try:
        names = json.loads((folder / _MANIFEST).read_bytes())["files"]
    except (FileNotFoundError, ValueError, KeyError):
        return []
    return [
        name
        for name in names
        if re.fullmatch(r"(figures/|tables/)?\w+\.(svg|pdf|png|csv|md|tex)", name)
    ]


@contextmanager
def _our_style() -> Iterator[None]:
    """Matplotlib reads some settings only from its globals: borrow those, and give them back."""
    with _DRAWING, matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        # An SVG names its characters, and the viewer finds a font that has them.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _render(figure: Figure, kind: str) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=kind, dpi=160, metadata=_METADATA.get(kind))
    return image.getvalue()


def _write(path: Path, content: bytes) -> None:
    with atomic_write(path) as temporary:
        temporary.write_bytes(content)


def _page(
    study: Study,
    looks: Mapping[str, Look],
    figures: list[dict[str, Any]],
    shown: list[formats.Table],
) -> str:
    analysis = study.statistics
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["counted"] = counted
    # Where a long optimizer spec may wrap in a narrow column.
    environment.filters["breakable"] = lambda name: (
        re.split(r"(?<=[:,_+])", name) if len(name) > 14 else [name]
    )
    sections = [
        {
            "id": key,
            "title": title,
            "figures": [figure for figure in figures if figure["section"] == key],
            "tables": [table for table in shown if table.section == key],
        }
        for key, title in _SECTIONS.items()
    ]
    return environment.get_template("page.html.jinja").render(
        study=study,
        title=study.folder.resolve().name,
        analysis=analysis,
        colours={analysis.names[name]: look.colour for name, look in looks.items()},
        sections=[s for s in sections if s["figures"] or s["tables"] or s["id"] == "failures"],
        most_panels=MOST_PANELS,
        methods=methods(study),
        credits=[
            *dict.fromkeys(filter(None, (d.get("credit") for d in study.specification["datasets"])))
        ],
        record=json.dumps(
            {**study.specification, "environment": study.environment}, indent=1, ensure_ascii=False
        ),
    )
