"""The sheet that goes to a checker, and comes back changed."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import mislabelled
from openpyxl import Workbook, load_workbook

import lvq_curriculum_plugin as lvq

X, Y, FLIPS = mislabelled()
NAMES = np.array(["=grave", "Mild, or none", "007"])
IDS = [f"{i:03}" for i in range(90)]
FRAME = pd.DataFrame(X, IDS, [*"abcd"])
TRUTH = pd.Series(NAMES[np.arange(90) % 3], IDS)


@pytest.fixture(scope="module")
def found():
    return lvq.audit(FRAME, NAMES[Y])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "review.xlsx"


@pytest.fixture
def lines(found, path):
    """The sheet's lines, with the true labels filled in."""
    found.to_review(path, FRAME, 20)
    head, *rest = map(list, load_workbook(path).active.values)
    return [head] + [[row, label, TRUTH[row], *more] for row, label, _, *more in rest]


def saved(path, *sheets):
    book = Workbook()
    for lines in sheets:
        sheet = book.create_sheet()
        for line in lines:
            sheet.append(line)
        for cell in (cell for line in sheet for cell in line if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


def test_to_check_takes_the_worst_rows_and_an_even_spread(found):
    ranking, chosen = found.to_frame(), found.to_check(24)
    places = ranking.index.get_indexer(chosen.index)
    assert sorted(chosen["position"][:6]) == FLIPS and len(set(places)) == 24
    assert np.ptp(np.diff(places[6:])) <= 1 and places[-1] > 84
    again = lvq.audit(FRAME, NAMES[Y], checked=TRUTH[chosen.index]).to_check(1000)
    assert sorted([*again.index, *chosen.index]) == IDS
    with pytest.raises(ValueError, match="n == 0"):
        found.to_check(0)


def test_the_sheet_has_the_users_values_as_they_are_and_no_hint(found, path):
    table = FRAME[["a"]].assign(
        label="=1+1",
        code=2**60,
        seen=pd.Timestamp("2024-03-01"),
        blank=np.nan,
        note="bell\x07",
    )
    found.to_review(path, table[::-1], 20)
    book = load_workbook(path)
    head, *rest = book.active.values
    assert head == (
        "row",
        "label",
        "true label",
        "a",
        "label (table)",
        *table.columns[2:],
    )
    rows = [line[0] for line in rest]
    assert sorted(rows) == sorted(found.to_check(20).index)
    assert set(rows[:5]) != set(found.to_check(20).index[:5])
    for row, label, answer, a, *others in rest:
        assert (label, answer, str(a)) == (
            NAMES[Y[int(row)]],
            None,
            str(X[int(row), 0]),
        )
        assert others == ["=1+1", str(2**60), table["seen"].iloc[0], None, "bell\ufffd"]
    assert not any(c.data_type == "f" for sheet in book for line in sheet for c in line)
    (choice,) = book.active.data_validations.dataValidation
    assert (choice.sqref, choice.formula1) == ("C2:C21", "Classes!$A$2:$A$4")
    assert [cell.value for cell in book["Classes"]["A"][1:]] == sorted(NAMES)


def as_written(lines):
    return [lines]


def sorted_under_a_title(lines):
    return [[["Checked in March"], [], lines[0], *sorted(lines[1:]), [], ["20 rows"]]]


def with_columns_added_and_moved(lines):
    return [[["note", *line[:2:-1], line[2], line[0]] for line in lines]]


def in_another_case_and_with_spaces(lines):
    return [[[f" {cell.upper()}\xa0" for cell in line[:3]] for line in lines]]


def with_digits_turned_to_numbers(lines):
    return [[[int(c) if c.isdigit() else c for c in line[:3]] for line in lines]]


def split_over_sheets_with_a_row_twice(lines):
    return [[["Cover"]], lines[:11], lines[:1] + lines[10:]]


@pytest.mark.parametrize(
    "change",
    [
        as_written,
        sorted_under_a_title,
        with_columns_added_and_moved,
        in_another_case_and_with_spaces,
        with_digits_turned_to_numbers,
        split_over_sheets_with_a_row_twice,
    ],
)
def test_a_sheet_is_read_as_people_return_it(change, found, lines, path):
    checked = found.read_review(saved(path, *change(lines)))
    assert checked.index.tolist() == IDS
    assert checked.dropna().to_dict() == TRUTH[found.to_check(20).index].to_dict()


def test_part_filled_sheets_are_read_together(found, lines, path):
    lines[3][2], lines[4][2] = None, "  "
    second = saved(path.with_name("second.xlsx"), lines[:1] + lines[8:])
    checked = found.read_review(saved(path, lines[:8]), second)
    assert lvq.audit(FRAME, NAMES[Y], checked=checked).checked.sum() == 18


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (2, "grave?", r"Cell C5 of .* holds 'grave\?', which is none of the classes"),
        (0, "999", "Cell A5 of .* holds '999', which is no row"),
        (0, None, "Cell A5 of .* is empty"),
        (1, "other", "Cell B5 of .* Answers belong under 'true label'"),
    ],
)
def test_a_bad_cell_is_named(column, value, message, found, lines, path):
    lines[4][column] = value
    with pytest.raises(ValueError, match=message):
        found.read_review(saved(path, lines))


def test_answers_that_conflict_are_named(found, lines, path):
    other = next(name for name in NAMES if name != lines[1][2])
    with pytest.raises(ValueError, match=r"Cell C2 of .* and Cell C22 of .* conflict"):
        found.read_review(saved(path, [*lines, [*lines[1][:2], other]]))


def test_merged_cells_share_an_answer_and_an_uncomputed_formula_is_named(
    found, lines, path
):
    book = load_workbook(path)
    book.active["C2"] = "007"
    book.active.merge_cells("C2:C4")
    book.save(path)
    assert found.read_review(path).dropna().tolist() == ["007"] * 3
    book.active["C9"] = "=B9"
    book.save(path)
    with pytest.raises(ValueError, match=r"Cell C9 of .* holds '=B9'"):
        found.read_review(path)


def test_other_files_are_refused_and_answers_are_never_overwritten(found, lines, path):
    with pytest.warns(lvq.CurriculumWarning, match="No cell under 'true label'"):
        assert found.read_review(path).isna().all()
    with pytest.raises(FileExistsError, match="holds someone's answers"):
        found.to_review(saved(path, lines), FRAME)
    with pytest.raises(ValueError, match="has a line with the headings"):
        found.read_review(saved(path, lines[1:]))
    path.write_text("row,true label")
    with pytest.raises(ValueError, match="not an Excel workbook"):
        found.read_review(path)
    with pytest.raises(ValueError, match=r"must end in \.xlsx"):
        found.to_review(path.with_suffix(".csv"), FRAME)
    with pytest.raises(ValueError, match=r"lacks the rows \['000'\]"):
        found.to_review(path, FRAME[1:])


@pytest.mark.parametrize(
    "table",
    [
        X,
        pl.DataFrame(X, [*"abcd"]),
        FRAME.set_axis(np.arange(90) // 3),
        FRAME.set_axis(pd.date_range("2024-01-01", periods=90)),
        FRAME.set_axis(pd.MultiIndex.from_product([range(30), [*"xyz"]])),
    ],
)
@pytest.mark.parametrize("labels", [Y, Y > 0])
def test_the_round_trip_for_any_table_and_labels(table, labels, path):
    found = lvq.audit(table, labels)
    found.to_review(path, table, 12)
    book = load_workbook(path)
    for _, label, answer, a, *_ in book.active.iter_rows(min_row=2):
        answer.value = labels[X[:, 0] == np.float32(a.value)].item()
        assert label.value == str(answer.value)
    book.save(path)
    again = lvq.audit(table, labels, checked=found.read_review(path))
    assert set(np.flatnonzero(again.verified)) == set(found.to_check(12)["position"])
