"""The sheet that goes to a checker, and comes back changed."""

import re
import time
import zipfile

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
        assert others == ["=1+1", str(2**60), table["seen"].iloc[0], None]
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


def with_the_headings_sorted_among_the_rows(lines):
    return [[["Checked in March"], *lines[1:9], lines[0], *lines[9:]]]


def with_headings_in_snake_case(lines):
    return [[[heading.replace(" ", "_") for heading in lines[0]], *lines[1:]]]


def with_a_column_for_each_of_two_checkers(lines):
    second = [[*line[:2], None, line[2]] for line in lines[9:]]
    return [
        [[*lines[0][:3], "True label"], *(line[:3] for line in lines[1:9]), *second]
    ]


@pytest.mark.parametrize(
    "change",
    [
        as_written,
        sorted_under_a_title,
        with_columns_added_and_moved,
        in_another_case_and_with_spaces,
        with_digits_turned_to_numbers,
        split_over_sheets_with_a_row_twice,
        with_the_headings_sorted_among_the_rows,
        with_headings_in_snake_case,
        with_a_column_for_each_of_two_checkers,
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


def answered(path, **cells):
    book = load_workbook(path)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


@pytest.mark.parametrize(
    "name", ["true_label", "True  Label", "true\xa0label", "TRUE LABEL", "true label 2"]
)
def test_a_tables_own_column_is_no_answer(name, found, path):
    table = pd.DataFrame(
        {name: TRUTH, "_row": "000", "text": "row", "more": "true label"}
    )
    found.to_review(path, table, 10)
    checked = found.read_review(answered(path, C5="007"))
    assert checked.dropna().to_dict() == {load_workbook(path).active["A5"].value: "007"}


def test_another_column_like_that_of_the_answers_is_named_but_not_read(
    found, lines, path
):
    """Sheets of format 3 left a table's true_label as it was."""
    head = ["row", "label", "true label", "true_label"]
    rest = [[row, label, None, truth] for row, label, truth, *_ in lines[1:]]
    rest[0][2] = "007"
    with pytest.warns(lvq.CurriculumWarning, match="'true_label' of .* is not read"):
        assert found.read_review(saved(path, [head, *rest])).count() == 1
    head[2] = "answer"
    with pytest.raises(ValueError, match="has a line with the headings"):
        found.read_review(saved(path, [head, *rest]))


def test_answers_on_a_sheet_without_headings_are_named(found, lines, path):
    with pytest.warns(lvq.CurriculumWarning, match="'Sheet2' .* seems to hold answers"):
        assert found.read_review(saved(path, lines[:11], lines[11:])).count() == 10


def test_far_formatted_cells_cost_little(found, path):
    found.to_review(path, FRAME, 10)
    book = load_workbook(answered(path, C2="007"))
    for place in "C50000", "XFD200000":
        book.active[place].number_format = "@"
    book.save(path)
    began = time.process_time()
    assert found.read_review(path).count() == 1
    assert time.process_time() - began < 2


@pytest.mark.parametrize(
    ("ids", "number"),
    [
        ([*IDS[:-1], "7"], 7),
        ([str(10**17 + i) for i in range(90)], 10**17),  # Any of them, once rounded.
    ],
)
def test_an_id_that_became_a_number_is_not_taken_for_another(ids, number, path):
    found = lvq.audit(FRAME.set_axis(ids), Y)
    with pytest.raises(ValueError, match="IDs must stay text"):
        found.read_review(saved(path, [["row", "true label"], [number, 1]]))


def test_ids_and_classes_with_escapes_come_back(path):
    classes = np.array(["a_x0041_", "aA", "bell\x07"])
    ids = [f"tile_x{1024 + i}_y2" for i in range(90)]
    found = lvq.audit(FRAME.set_axis(ids), classes[Y])
    found.to_review(path, X, 90)
    _, *lines = load_workbook(path).active.values
    head = ["row", "label", "true label"]
    as_written = [[row, label, label] for row, label, *_ in lines]
    # This is how openpyxl reads the shared strings that Excel saves.
    from_excel = [[cell.replace("x005F_", "") for cell in line] for line in as_written]
    format_3 = [
        [row, None, label.replace("\x07", "\ufffd")]
        for row, label in zip(ids, classes[Y], strict=True)
    ]
    for lines in as_written, from_excel, format_3:
        checked = found.read_review(saved(path, [head, *lines]))
        assert checked.tolist() == classes[Y].tolist()


def test_a_damaged_workbook_is_called_that(found, path):
    found.to_review(path, FRAME, 10)
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(path, "w") as book:
        for name, content in parts.items():
            book.writestr(name, content[:900] if "sheet1" in name else content)
    with pytest.raises(ValueError, match="is damaged"):
        found.read_review(path)


def test_a_sheet_with_parts_that_openpyxl_lacks_is_read_quietly(found, path, recwarn):
    """Excel saves the drop-down list as an extension, and some programs no style."""
    found.to_review(path, FRAME, 10)
    with zipfile.ZipFile(answered(path, C2="007")) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    extension = b'<extLst><ext uri="{CCE6A557-97BC-4b89-ADB6-D9C93CAAB3DF}"/></extLst>'
    with zipfile.ZipFile(path, "w") as book:
        for name, content in parts.items():
            content = re.sub(b"<cellStyles.*</cellStyles>", b"", content)
            book.writestr(name, re.sub(b"(?=</worksheet>)", extension, content))
    assert found.read_review(path).count() == 1 and not recwarn.list
