import csv
import io

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neuroopt import spreadsheet_text
from neuroopt.data.spreadsheet import spreadsheet_column, spreadsheet_csv

LABELS = ["", "a=b", "-1", " -1", "+0,5", "-1.5e-3", "-5%", "-5 mg", "+", "+++", "+/-", "-ve"]
FORMULAS = ["=1+1", "=x", "@x", "-2+3", "+cmd|x", "-A1", "+SUM(1)", " =1", "\t1", "\r=1", "\uff1d1"]


@pytest.mark.parametrize("text", LABELS)
def test_numbers_and_labels_stay_as_typed(text):
    assert spreadsheet_text(text) == text


@pytest.mark.parametrize("text", [*FORMULAS, "-1\n", "-1;=1", "-ve\n=1"])
def test_a_formula_gets_an_apostrophe(text):
    assert spreadsheet_text(text) == f"'{text}"


@given(st.lists(st.none() | st.text("=+-@/\uff1d \t\r\n,.%(e1é", max_size=5)))
def test_a_column_is_treated_as_its_cells_are(cells):
    expected = [cell and spreadsheet_text(cell) for cell in cells]
    assert spreadsheet_column(pa.array(cells, pa.string())).to_pylist() == expected


def test_a_column_of_numbers_is_left_alone():
    assert spreadsheet_column(pa.array([-1.5])).to_pylist() == [-1.5]


@given(st.text('=+-@\t\r\n,"a1', min_size=1))
def test_no_cell_begins_a_formula_and_numbers_keep_their_sign(text):
    content = spreadsheet_csv(pd.DataFrame({text: [text], "number": [-1.5]})).decode()
    (title, _), (cell, number) = csv.reader(io.StringIO(content, newline=""))
    assert title == cell == spreadsheet_text(text)
    assert number == "-1.5"
