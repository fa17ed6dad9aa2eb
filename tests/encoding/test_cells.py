"""Cells are read as people mean them, and columns are kept or left out rightly."""

import datetime
import pickle
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import glvq, slow_after

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.encoding import kinds
from lvq_curriculum_plugin.encoding.cells import read_columns
from lvq_curriculum_plugin.encoding.encoder import Encoder

pytestmark = pytest.mark.filterwarnings("ignore:These columns are left out")
RNG = np.random.default_rng(0)
N = 120
AMOUNTS = RNG.uniform(-500, 4000, N).round(2)
COUNTS = RNG.integers(1, 5000, N)
DAYS = pd.Timestamp("2022-01-01") + pd.to_timedelta(RNG.integers(700, size=N), "D")
MINUTES = pd.to_timedelta(RNG.integers(1440, size=N), "min")
SPANS = pd.to_timedelta(RNG.integers(60, 300_000, N), "s")
GERMAN = str.maketrans(",.", ".,")


def table(cells, name="a"):
    other = np.linspace(0.5, 1.7, len(cells))
    return pd.DataFrame({name: pd.Series(cells), "other": other})


def column(cells, name="a"):
    return Encoder.fit(table(cells, name)).columns[0]


def parsed(fitted, cells):
    return fitted.parse(read_columns(table(cells))[1][0]).numbers


def seconds(spans):
    return np.asarray(spans / pd.Timedelta(seconds=1))


@pytest.mark.parametrize(
    ("write", "numbers"),
    [
        (lambda v: f"{v:.2f}".translate(GERMAN), AMOUNTS),
        (lambda v: f"{v:,.2f}".translate(GERMAN) + " €", AMOUNTS),
        (lambda v: f"{v:,.2f}", AMOUNTS),
        (lambda v: f"{v:,.2f}".replace(",", "\u202f").replace(".", ","), AMOUNTS),
        (lambda v: f"CHF {v:,.2f}".replace(",", "'"), AMOUNTS),
        (lambda v: f"{'-' * int(v < 0)}${abs(v):,.2f}", AMOUNTS),
        (lambda v: f"({-v})" if v < 0 else f"{v}", AMOUNTS),
        (lambda v: f"(${-v:,.2f})" if v < 0 else f"${v:,.2f}", AMOUNTS),
        (lambda v: f"$ ({-v:,.2f})" if v < 0 else f"$ {v:,.2f}", AMOUNTS),
        (lambda v: f"({-v})%" if v < 0 else f"{v}%", AMOUNTS),
        (lambda v: f"{abs(v)}{'-' * (v < 0)}", AMOUNTS),
        (lambda v: f"{abs(v):,.2f}{'-' * (v < 0)} €".translate(GERMAN), AMOUNTS),
        (lambda v: f"${v:,}", COUNTS),
        (lambda v: f"{v:,}", COUNTS * 1001),
        (lambda v: f"{v}%", AMOUNTS),
        (lambda v: f"{v} mg/dL", AMOUNTS),
        (lambda v: [f"{v}kg", f"{v} KG", f"{v}"][v % 3], COUNTS),
        (lambda v: f"{v} year{'s' * int(v > 1)}", COUNTS % 5),
        (lambda v: v if v % 1 < 0.5 else f"{v}".translate(GERMAN), AMOUNTS),
    ],
)
def test_written_numbers_are_read_and_so_is_each_row_alone(write, numbers):
    cells = [write(v) for v in numbers.tolist()]
    fitted = column(cells)
    np.testing.assert_allclose(parsed(fitted, cells), numbers)
    np.testing.assert_allclose([parsed(fitted, [c])[0] for c in cells[:9]], numbers[:9])


@pytest.mark.parametrize(
    "form",
    [
        *[
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%Y/%m/%d",
            "%d.%m.%Y",
            "%d-%b-%Y",
            "%d%b%Y",
            "%d/%m/%y",
            "%m/%d/%y",
        ],
        "%y/%m/%d",
        "%B %d, %Y",
        "%d %B %Y",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
    ],
)
def test_written_dates_are_read(form):
    moments = DAYS + MINUTES if "%M" in form else DAYS
    cells = moments.strftime(form)
    expected = seconds(moments - pd.Timestamp(0))
    np.testing.assert_array_equal(parsed(column(cells), cells), expected)


def test_a_new_cell_is_read_in_the_way_of_the_fit():
    for form, day in ("%d/%m/%Y", "2024-04-03"), ("%m/%d/%Y", "2024-03-04"):
        found = parsed(column(DAYS.strftime(form)), ["03/04/2024", day])
        assert found.tolist() == [pd.Timestamp(day).timestamp()] * 2
    english = [f"{v:,.2f}" for v in AMOUNTS]
    german = [text.translate(GERMAN) for text in english]
    cells = ["1,234", "1.234", 1.234]
    assert parsed(column(english), cells).tolist() == [1234, 1.234, 1.234]
    assert parsed(column(german), cells).tolist() == [1.234, 1234, 1.234]


@pytest.mark.parametrize(
    ("fitted", "cell"),
    [(AMOUNTS, "1,234"), (DAYS, "03/04/2024"), ([f"{v} kg" for v in COUNTS], "5 lb")],
)
def test_a_new_cell_that_the_fit_cannot_settle_is_reported(fitted, cell):
    with pytest.warns(lvq.CurriculumWarning, match=f"'a' holds .'{cell}'"):
        Encoder.fit(table(fitted)).transform(table([cell]))


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([f"{v:,}" for v in COUNTS], kinds.AMBIGUOUS_NUMBER),
        ([f"{v:,} €".translate(GERMAN) for v in COUNTS], kinds.AMBIGUOUS_NUMBER),
        ([f"{v} {['kg', 'lb'][v % 2]}" for v in COUNTS], kinds.MIXED_UNITS),
        ([f"{v}%" if v % 2 else v / 10**4 for v in COUNTS], kinds.MIXED_UNITS),
        (DAYS[DAYS.day <= 12].strftime("%d/%m/%Y"), kinds.AMBIGUOUS_DATE),
        (
            [*DAYS.strftime("%d/%m/%Y"), *DAYS.strftime("%m/%d/%Y")],
            kinds.AMBIGUOUS_DATE,
        ),
        ([f"25/03/{40 + v % 50}" for v in COUNTS], kinds.AMBIGUOUS_DATE),
    ],
)
def test_what_can_be_read_in_two_ways_is_left_out_with_the_reason(cells, reason):
    assert Encoder.fit(table(cells)).left_out == {"a": reason}


def test_values_beyond_a_limit_keep_their_side():
    cells = (
        ["<5"] * 30 + [">100"] * 9 + [str(v) for v in 5 + COUNTS % 96] + ["5", "100"]
    )
    rows = table(["<5", "5", "50", "100", ">100"])
    found = Encoder.fit(table(cells)).transform(rows)
    assert found.shape[1] == 2 and np.all(np.diff(found[:, 0]) > 0)


def test_the_time_of_day_is_a_point_on_a_dial():
    moments, angle = DAYS + MINUTES, 2 * np.pi * seconds(MINUTES) / 86_400
    forms = moments, moments.time, *map(moments.strftime, ["%H:%M", "%I:%M %p"])
    for cells in forms:
        encoder = Encoder.fit(table(cells))
        rows = encoder.transform(table(cells))
        np.testing.assert_allclose(rows[:, 1], np.sin(angle), atol=1e-9)
        np.testing.assert_allclose(rows[:, 2], np.cos(angle), atol=1e-9)
        wanted = moments if cells is moments else moments.time
        assert encoder.decode(rows)["a"].tolist() == list(wanted)


def test_durations_are_read_and_bare_numbers_are_refused():
    whole = seconds(SPANS).astype(int)
    for cells in (
        SPANS,
        SPANS.to_pytimedelta(),
        [str(span) for span in SPANS],
        [str(datetime.timedelta(seconds=int(s))) for s in whole],
        [f"{s // 3600}:{s // 60 % 60:02}:{s % 60:02}" for s in whole],
        [f"{s // 60}min {s % 60}s" for s in whole],
        [span.isoformat() for span in SPANS],
        [f"PT{s // 60}M{s % 60}S" for s in whole],
        [f"PT{s}S" for s in whole],
    ):
        np.testing.assert_array_equal(parsed(column(cells), cells), whole)
    with pytest.raises(ValueError, match="'a' is of durations"):
        parsed(column(SPANS), whole)
    iso = ["PT1.5H", "P2W", "-PT120M", "PT0,25S", "P1M", "PT", f"P{'9' * 30}D"]
    expected = [5400, 14 * 86_400, -7200, 0.25, np.nan, np.nan, np.nan]
    np.testing.assert_array_equal(parsed(column(SPANS), iso), expected)


def test_only_a_number_with_no_other_sign_is_an_accountants_negative():
    cells = ["(-5)", "(5)-", "-5-", "(<5)", "(5", "5-6", "5-day", "5 (6)", "()"]
    assert np.isnan(parsed(column(AMOUNTS), cells)).all()
    assert column(["1", "1-", "2", "2-", "(3)"] * 4).kind == kinds.CATEGORY


def test_digits_below_a_microsecond_cost_no_date_its_year():
    cells = ["9999-12-31 00:00:00.0000000", "1500-01-01", "2024-03-01T00:00:00.5000001"]
    days = np.array(["9999-12-31", "1500-01-01", "2024-03-01"], "M8[s]").astype(float)
    assert (parsed(column(DAYS), cells) - days).tolist() == [0, 0, 0.5]


@pytest.mark.parametrize("first", [8 * 10**18, 8949 * 10**17])
def test_codes_that_a_float_cannot_tell_apart_are_no_numbers(first):
    lines = [f"{first + 7 * i},{first + i % 3},{i * 10**16}" for i in COUNTS.tolist()]
    # The oldest polars that we support does not infer 128 bits by itself.
    code = pl.Int64 if first < 2**63 else pl.Int128
    schema = {"card_id": code, "branch": code, "amount": pl.Int128}
    X = pl.read_csv("\n".join([",".join(schema), *lines]).encode(), schema=schema)
    found = [fitted.kind for fitted in Encoder.fit(X).columns]
    assert found == [kinds.ID, kinds.CATEGORY, kinds.NUMBER]


def test_a_declared_category_keeps_its_values_and_its_order():
    levels = ["none", "NA", "mild", "unseen", "severe"]
    cells = ["severe", "NA", None, "none", "mild"] * 4
    by_pandas = pd.DataFrame({"a": pd.Categorical(cells, levels, ordered=True)})
    by_arrow, with_null = pa.table(by_pandas), [*levels, None]
    null_in_dictionary = pa.DictionaryArray.from_arrays(
        list(map(with_null.index, cells)), with_null, ordered=True
    )
    for X in (
        by_pandas,
        by_arrow,
        by_arrow.to_batches()[0],
        pa.table({"a": null_in_dictionary}),
        by_arrow.to_pandas(types_mapper=pd.ArrowDtype),
        pl.DataFrame({"a": pl.Series(cells, dtype=pl.Enum(levels))}),
    ):
        encoder = Encoder.fit(X)
        flags = [f"a = {level}" for level in levels if level != "unseen"]
        assert encoder.features == ["a is blank", *flags, "a (rank)"]
        ranks = encoder.transform(pd.DataFrame({"a": levels}))[:, -1]
        seen = [0, 1, 2, 4]
        np.testing.assert_allclose(ranks, (np.arange(5) - np.mean(seen)) / np.std(seen))
        decoded = encoder.decode(encoder.transform(X))["a"]
        pd.testing.assert_series_equal(decoded, by_pandas["a"], check_categorical=False)


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        (["003", "012", "x"], [3, 12.0, "x"]),
        (pd.Categorical([3, 12, 7]), ["003", "12.0", " 7"]),
        (["3.0", "2.50", "x"], ["3", 2.5, "x"]),
        (["TRUE", "false", "maybe"], [True, False, "maybe"]),
        (["1.1", "1.10", "x"], [1.1, "1.10", "x"]),
        (["Z\u00fcrich", "Gene\u0300ve", "x"], ["Zu\u0308rich", "Gen\u00e8ve", "x"]),
    ],
)
def test_a_code_is_the_same_however_it_is_typed(fitted, given):
    X = pd.DataFrame({"a": fitted}).iloc[[0, 1, 2] * 3]
    encoder = Encoder.fit(X)
    assert len(encoder.features) == 3
    found = encoder.transform(pd.DataFrame({"a": pd.Series(given, dtype=object)}))
    np.testing.assert_array_equal(found, encoder.transform(X[:3]))


def test_a_name_that_differs_only_in_case_or_spaces_is_pointed_out():
    with pytest.raises(ValueError, match=r"columns \['a'\]. Its \[' A'\] differ"):
        Encoder.fit(table(AMOUNTS)).transform(table(AMOUNTS, " A"))


def test_columns_called_x0_are_found_by_name_and_an_arrays_by_position():
    X = pd.DataFrame({"x0": AMOUNTS, "x1": COUNTS + 0.5})
    named, swapped = Encoder.fit(X), X[["x1", "x0"]]
    np.testing.assert_array_equal(named.transform(swapped), named.transform(X))
    unnamed = Encoder.fit(swapped.to_numpy())
    np.testing.assert_array_equal(
        unnamed.transform(swapped), named.transform(X)[:, ::-1]
    )


@pytest.mark.parametrize(
    ("name", "numbers", "reason"),
    [
        ("a", np.sort(RNG.choice(200_000, 400, replace=False)), None),
        ("exhaled NO", RNG.integers(5, 300, 400), None),
        ("copy number", RNG.integers(5, 300, 400), None),
        ("a", RNG.integers(9000, size=3000), None),
        ("dose (mg)", np.arange(50), None),
        ("a", np.r_[1, 1, 3:570], kinds.ROW_NUMBER),
        ("a", np.arange(20), kinds.ROW_NUMBER),
        ("a", np.r_[1001:1100, 5001:5100, 90_001:90_100], kinds.ROW_NUMBER),
        ("a", RNG.choice(5000, 1000, replace=False), kinds.ROW_NUMBER),
        ("Sample No.", RNG.integers(10**6, size=60), kinds.ID),
        ("patient", np.arange(200) // 4, kinds.ID),
    ],
)
def test_a_measurement_is_told_from_an_id(name, numbers, reason):
    assert kinds.identifies(name, numbers) == reason
    assert (
        kinds.identifies(name, np.random.default_rng(0).permutation(numbers)) == reason
    )


@pytest.mark.parametrize("n", slow_after(1, [450, 4500]))  # 4,500 rows are sampled.
def test_neither_the_order_of_the_rows_nor_the_library_changes_the_encoder(n):
    rng = np.random.default_rng(1)
    moments = DAYS[rng.integers(N, size=n)] + MINUTES[rng.integers(N, size=n)]
    X = pd.DataFrame(
        {
            "skewed": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(0, 3, n)),
            "income": np.sort(rng.choice(10**6, n, replace=False)),
            "counter": np.arange(n),
            "weight": [f"{v} {'kg' if v % 2 else 'KG'}" for v in range(n)],
            "written": moments.strftime("%d/%m/%Y"),
            "typed": moments,
            "zoned": moments.tz_localize("Asia/Tokyo"),
            "clock": moments.time,
            "wait": SPANS[rng.integers(N, size=n)],
            "town": [f"town {i % (n // 30)}" for i in range(n)],
            "code": ["03", "3", "x"] * (n // 3),
            "declared": pd.Categorical(rng.choice(["NA", "EU", None], n)),
            "flag": rng.choice([True, False, None], n),
        }
    )
    expected, shuffled = Encoder.fit(X), X.sample(frac=1, random_state=0)
    assert expected.left_out == {"counter": kinds.ROW_NUMBER}
    arrow = pa.Table.from_pandas(shuffled, preserve_index=False)
    for other in shuffled, shuffled.convert_dtypes(), arrow, pl.from_arrow(arrow):
        assert Encoder.fit(other) == expected
        np.testing.assert_allclose(
            expected.transform(other), expected.transform(X)[shuffled.index]
        )


@pytest.mark.filterwarnings("ignore:These columns are unlike")
@pytest.mark.parametrize("in_training", slow_after(1, [1, 0, 25]))
@pytest.mark.parametrize("objective", slow_after(1, ["host", "auto"]))
def test_an_extreme_value_in_an_idle_column_does_not_decide(in_training, objective):
    rng, y = np.random.default_rng(0), np.arange(N) % 2
    X = pd.DataFrame({"a": rng.normal(6 * y), "idle": rng.normal(25, 4, N)})
    X.loc[: in_training - 1, "idle"] = -999
    clf = glvq().with_curriculum(encode=True, objective=objective).fit(X, y)
    for value in -1e5, 1e30:
        with pytest.warns(lvq.CurriculumWarning, match="'idle' has values far outside"):
            why = clf.explain(X.assign(idle=value))
        assert np.mean(why.label == y) > 0.97 and why.unusual.all()


def test_a_rare_class_that_lies_far_out_stays_there():
    values = np.r_[RNG.normal(0, 1, 200), RNG.normal(100, 5, 6), RNG.normal(900, 5, 6)]
    X = table(values)
    encoder = Encoder.fit(X)
    np.testing.assert_allclose(encoder.decode(encoder.transform(X))["a"], values, 0.03)


@pytest.mark.parametrize(
    "cells",
    [
        ["none given"] * 70 + [f" private{i} " for i in range(50)],
        ["none given", None] * 30 + [f"private{i // 2}" for i in range(60)],
        ["home", "work"] * 58 + [f"private note {i}" for i in range(4)],
        [f"private-{i // 5:04}" for i in range(N)],
        [f"Ann Mac{'private' + 'a' * (i // 5)}" for i in range(N)],
        pd.Categorical([f"private{i}" for i in range(N)], ordered=True),
        pd.Categorical(["a", "b"] * 60, ["a", "b", "private"]),
    ],
)
@pytest.mark.parametrize("objective", slow_after(1, ["host", "auto"]))
def test_no_file_holds_values_that_the_model_has_no_use_for(cells, objective, tmp_path):
    X = table(cells).assign(other=AMOUNTS)
    clf = (
        glvq().with_curriculum(encode=True, objective=objective).fit(X, AMOUNTS > 1000)
    )
    clf.save(tmp_path / "model.lvq")
    stored = pickle.dumps(clf) + clf.export_onnx().SerializeToString()
    with zipfile.ZipFile(tmp_path / "model.lvq") as archive:
        stored += b"".join(map(archive.read, archive.namelist()))
    assert not any("private".encode(code) in stored for code in ("utf-8", "utf-32-le"))


def test_rare_values_are_reported_only_if_they_are_more_than_in_training(recwarn):
    X = table(["home", "work"] * 58 + [f"note {i}" for i in range(4)])
    encoder = Encoder.fit(X)
    encoder.transform(X)
    assert not recwarn.list
    with pytest.warns(lvq.CurriculumWarning, match=r"new or rare categories \['Home'"):
        encoder.transform(X.replace("home", "Home"))
