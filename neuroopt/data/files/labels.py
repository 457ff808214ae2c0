"""Read a column as categories, keeping each as it was typed."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np

from neuroopt.data.columns import Categories
from neuroopt.data.files.numbers import MISSING, is_among
from neuroopt.data.files.table import Table
from neuroopt.data.names import label_key

# In AA, Aa and aa, case is the whole meaning.
_GENOTYPE = re.compile(r"(?:([a-z])/?\1)+")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")


def read_labels(table: Table, position: int) -> Categories:
    """Return the column's different texts as they are, with missing cells as NaN."""
    encoded = table.text(position).dictionary_encode()
    words = [unicodedata.normalize("NFC", word) for word in encoded.dictionary.to_pylist()]
    as_read = Categories(np.asarray(encoded.indices, dtype=np.float64), tuple(words))
    return _renamed(as_read, [None if word.lower() in MISSING else word for word in words])


def is_empty(table: Table, position: int) -> bool:
    """Whether every cell of the column is missing."""
    text = table.text(position)
    return all(is_among(cells, MISSING).all() for cells in (text[:100], text))


def merge_spellings(labels: Categories) -> tuple[Categories, dict[str, str]]:
    """Give "Yes", "yes" and "yes." their commonest spelling. Also return what was respelled."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for name, count in zip(labels.names, labels.counts(), strict=True):
        spellings[label_key(name)][name] = count
    respelled = {}
    for key, counts in spellings.items():
        (usual, most), *others = counts.most_common()
        for name, count in others:
            # Both "a" and "A" in common use are two letters of an alphabet.
            letters = len(key) == 1 and key.isalpha() and count > most / 10
            symbols = (letters or _GENOTYPE.fullmatch(key)) and name.lower() == usual.lower()
            if count == 1 or not symbols:
                respelled[name] = usual
    return _renamed(labels, [respelled.get(name, name) for name in labels.names]), respelled


def as_typed_values(labels: Categories) -> Categories:
    """Make labels such as 2 and 4 numbers, where those print exactly as they were typed."""
    if all(_PLAIN_NUMBER.fullmatch(name) and len(name) < 16 for name in labels.names):
        kind = float if any("." in name for name in labels.names) else int
        if all(str(kind(name)) == name for name in labels.names):
            return Categories(labels.codes, tuple(map(kind, labels.names)))
    return labels


def _renamed(labels: Categories, names: list[str | None]) -> Categories:
    kept = sorted({name for name in names if name is not None}, key=_natural_order)
    codes: dict[str | None, int] = {name: code for code, name in enumerate(kept)}
    return Categories(labels.recoded([codes.get(name, np.nan) for name in names]), tuple(kept))


def _natural_order(name: str) -> tuple[float, str, str]:
    return float(name) if _PLAIN_NUMBER.fullmatch(name) else np.inf, name.casefold(), name
