"""`neuroopt new-plugin`: filling in the templates beside this file."""

import keyword
import os
import re
import shutil
import uuid
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from neuroopt.core.errors import NeurooptError
from neuroopt.registry import installed

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_MAX_NAME_LENGTH = 60
_FILES = {
    "pyproject.toml.jinja": "pyproject.toml",
    "README.md.jinja": "README.md",
    "optimizer.py.jinja": "{module}.py",
    "test.py.jinja": "tests/test_{module}.py",
}


class Plugin(NamedTuple):
    """The names of a new plugin: its optimizer's, which is also its own, and its code's."""

    name: str
    package: str
    module: str
    class_name: str
    folder: Path


def new_plugin(name: str, out: str | os.PathLike[str] | None = None) -> Plugin:
    """Write the package, whole or not at all, to a folder that is new or empty."""
    plugin = _named(name, Path(out or name))
    folder = plugin.folder.resolve()
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise NeurooptError(f"{plugin.folder} exists and is not empty: choose another with --out.")
    major, minor = map(int, installed().host_version.split(".")[:2])
    # Before 1.0 a minor release may change the protocol.
    versions = f">={major}.{minor},<{major + 1 if major else f'0.{minor + 1}'}"
    is_new = not folder.exists()
    draft = (folder.parent if is_new else folder) / f".{uuid.uuid4().hex[:8]}"
    try:
        for template, target in _FILES.items():
            source = (files(__name__) / template).read_text("utf-8")
            text = jinja2.Template(source, keep_trailing_newline=True).render(
                plugin._asdict(), versions=versions
            )
            path = draft / target.format(module=plugin.module)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        if is_new:
            draft.rename(folder)
        else:  # it may be the user's working folder, so it is filled and not replaced
            for path in list(draft.iterdir()):
                path.rename(folder / path.name)
    except OSError as error:
        raise NeurooptError(f"cannot write {plugin.folder}: {error.strerror}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return plugin


def _named(typed: str, folder: Path) -> Plugin:
    name = re.sub(r"^neuroopt[-_]", "", typed)
    if not _NAME.fullmatch(name) or len(name) > _MAX_NAME_LENGTH:
        raise NeurooptError(
            f"a plugin's name is up to {_MAX_NAME_LENGTH} ASCII letters and digits, starting with "
            f"a letter and perhaps joined by - or _, got {typed!r}. Give a folder with --out."
        )
    words = re.split("[-_]", name)
    slug = "_".join(words).lower()
    for entry in installed().entries:
        same_plugin = slug == entry.plugin.lower().replace("-", "_")
        if same_plugin or (entry.kind, entry.name) == ("optimizer", name):
            raise NeurooptError(f"the name {name!r} is taken by {entry.package}: choose another.")
    class_name = "".join(word[0].upper() + word[1:] for word in words)
    if keyword.iskeyword(class_name):
        class_name += "Search"
    return Plugin(
        name, f"neuroopt-{slug.replace('_', '-')}", f"neuroopt_{slug}", class_name, folder
    )
