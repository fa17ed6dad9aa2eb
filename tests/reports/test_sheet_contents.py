"""What a review sheet shows, and which files it may replace."""

import datetime as dt
import re
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import mislabelled
from openpyxl import load_workbook
from openpyxl.comments import Comment
from scipy.sparse import csr_array

import lvq_curriculum_plugin as lvq

X, Y, _ = mislabelled()
FRAME = pd.DataFrame(X, columns=[*"abcd"])


@pytest.fixture(scope="module")
def found():
    return lvq.audit(X, Y)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "review.xlsx"


def first_value(found, path, table):
    found.to_review(path, table, 3)
    return load_workbook(path).active["D2"]


def edited(edit):
    def change(path):
        book = load_workbook(path)
        edit(book)
        book.save(path)

    return change


def answer_in_the_archive(path):
    """Change one part of the zip archive and keep all else, even its comment."""
    with zipfile.ZipFile(path) as old:
        parts, comment = {name: old.read(name) for name in old.namelist()}, old.comment
    with zipfile.ZipFile(path, "w") as new:
        for name, content in parts.items():
            new.writestr(name, content.replace(b"true label", b"Ann's label"))
        new.comment = comment


@pytest.mark.parametrize(
    "change",
    [
        edited(lambda book: book.active.cell(2, 3, "1")),
        edited(lambda book: book.active.cell(2, 30, "ask Ann")),
        edited(lambda book: book.create_sheet("Notes")),
        edited(lambda book: setattr(book.active["B2"], "comment", Comment("no", "Bo"))),
        answer_in_the_archive,
        FRAME.to_excel,
        FRAME.to_csv,
        lambda path: path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(4088)),
        lambda path: path.write_bytes(path.read_bytes()[100:]),
    ],
)
def test_a_file_that_may_hold_work_is_not_replaced(change, found, path):
    found.to_review(path, FRAME, 10)
    change(path)
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="Choose another name"):
        found.to_review(path, FRAME, 10)
    assert path.read_bytes() == before


def test_an_empty_file_and_an_untouched_sheet_are_replaced(found, path):
    path.touch()
    for n in 10, 5:
        found.to_review(path, FRAME, n)
        assert len(pd.read_excel(path)) == n


@pytest.mark.parametrize(
    ("value", "shown", "number_format"),
    [
        (1250000.25, 1250000.25, "General"),
        (0.1 + 0.2, 0.1 + 0.2, "0.000000000000000"),
        (-123456789012.25, -123456789012.25, "0.00"),
        (123456789012345, 123456789012345, "0"),
        (2**53 + 1, "9007199254740993", "@"),
        (np.float32(5.1), 5.1, "General"),
        (5e-324, "5e-324", "@"),
        (np.inf, "inf", "@"),
        (Decimal("1.10"), "1.10", "@"),
        (True, True, "General"),
        ("#N/A", "#N/A", "@"),
        ("=A1", "=A1", "@"),
        (dt.date(2024, 3, 1), dt.datetime(2024, 3, 1), "yyyy-mm-dd"),
        (dt.date(1899, 12, 31), "1899-12-31", "@"),
        (pd.Timestamp("1850-03-01"), "1850-03-01 00:00:00", "@"),
        (pd.Timestamp("2024-03-01", tz="Asia/Tokyo"), "2024-03-01 00:00:00+09:00", "@"),
        (pd.Timestamp(1, unit="ns"), "1970-01-01 00:00:00.000000001", "@"),
    ],
)
def test_a_value_is_shown_as_it_is(value, shown, number_format, found, path):
    cell = first_value(found, path, FRAME[[]].assign(value=value))
    assert (cell.value, cell.number_format) == (shown, number_format)


@pytest.mark.parametrize(
    "text", ["a_x0041_", "_x0041_x0042_", "_x0041\x07", "\x00\r\n\ufffe\ud800", " é "]
)
def test_excel_decodes_text_to_what_it_was(text, found, path):
    found.to_review(path, np.full((90, 1), text, object), 3)
    with zipfile.ZipFile(path) as book:
        sheet = ElementTree.fromstring(book.read("xl/worksheets/sheet1.xml"))
    stored = sheet.find(".//{*}c[@r='D2']//{*}t").text
    assert re.sub("_x([0-9A-F]{4})_", lambda m: chr(int(m[1], 16)), stored) == text


def test_a_short_escape_is_hidden_from_libreoffice_only(found, path):
    assert first_value(found, path, [" t_x12_y3"] * 90).value == " t_x12_y3"
    with zipfile.ZipFile(path) as book:
        assert b"_x12_" not in book.read("xl/worksheets/sheet1.xml")


def test_every_kind_of_table_shows_the_same(found, path):
    frame = pd.DataFrame(
        {
            "narrow": X[:, 0],
            "wide": X[:, 0].astype(float),
            "count": pd.array([None, *range(2**60, 2**60 + 89)], "Int64"),
            "bed": [None, "y", "z"] * 30,
            "ward": pd.Categorical([*"pq"] * 45),
            "at": pd.date_range("2024", periods=90, freq="7ns", tz="Europe/Paris"),
        }
    )
    shown = []
    for table in frame, pl.from_pandas(frame), pa.table(pl.from_pandas(frame)):
        found.to_review(path, table, 90)
        shown.append(list(load_workbook(path).active.values))
    assert shown[0] == shown[1] == shown[2]
    for row, _, _, narrow, wide, *_ in shown[0][1:]:
        assert (str(narrow), wide) == (str(X[int(row), 0]), float(X[int(row), 0]))


@pytest.mark.parametrize(
    ("table", "shown"),
    [
        (csr_array(np.full((90, 2), 2.5)), 2.5),
        (["a text"] * 90, "a text"),
        (pd.Series(["a text"] * 90), "a text"),
        (np.full((90, 1), "2024-03-01", "M8[ns]"), dt.datetime(2024, 3, 1)),
    ],
)
def test_tables_that_are_no_frames(table, shown, found, path):
    assert first_value(found, path, table).value == shown


def test_what_excel_cannot_hold_is_refused(found, path):
    with pytest.raises(ValueError, match=r"16,382 columns.*room for 16,381"):
        found.to_review(path, np.zeros((90, 16_382)), 1)
    for text in "x" * 32_768, "\N{GRINNING FACE}" * 20_000:
        with pytest.raises(ValueError, match="The column 'note' has a text of more"):
            found.to_review(path, FRAME.assign(note=text), 1)
    assert not path.exists()
    longest = FRAME[[]].assign(note="x" * 32_767)
    assert len(first_value(found, path, longest).value) == 32_767


SHUFFLED = np.random.default_rng(0).permutation(90)
OWN = FRAME.assign(own=np.arange(90), species=Y)
NAMED = OWN.set_axis([f"p{i}" for i in range(90)])
NESTED = OWN.set_axis(pd.MultiIndex.from_product([range(30), [*"xyz"]]))
SORTED, REPEATED = OWN.set_axis(SHUFFLED), OWN.set_axis(np.arange(90) // 2)


def audit_under(index):
    return lvq.audit(X if index is None else FRAME.set_axis(index), Y)


@pytest.mark.parametrize(
    ("index", "table"),
    [
        (None, NAMED),
        (None, OWN.set_axis(2 * SHUFFLED)),
        (SHUFFLED, SORTED.sort_index()),
        (NAMED.index, pd.concat([NAMED, OWN])[::-1]),
        (NESTED.index, NESTED[::-1]),
        (REPEATED.index, REPEATED),
    ],
)
def test_each_line_has_its_own_rows_values(index, table, path):
    found = audit_under(index)
    found.to_review(path, table, 90)
    sheet = pd.read_excel(path, dtype={"row": str})
    assert sheet["label"].equals(sheet["species"])
    by_position = index is None or table is REPEATED
    names = map(str if by_position else found.row_name, sheet["own"])
    assert sheet["row"].tolist() == list(names)


@pytest.mark.parametrize(
    ("index", "table", "message"),
    [
        (None, SORTED, "index of X holds the positions .* either could be meant"),
        (None, pd.concat([OWN, NAMED]), "of 90 rows, and has 180"),
        (SHUFFLED, SORTED.reset_index(), "'index' shows that X is in the audited"),
        (SHUFFLED, OWN, "'species' shows that X is in the audited"),
        (NAMED.index, pd.concat([NAMED, NAMED[:1]]), r"rows are called \['p0'\]"),
        (REPEATED.index, REPEATED[::-1], "several rows are called"),
        (NESTED.index, NAMED, "lacks the rows"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(index, table, message, path):
    found = audit_under(index)
    for write in found.to_review, found.to_html:
        with pytest.raises(ValueError, match=message):
            write(path, table)
