"""Tables as they come: in ``audit``, and with ``encode=True``."""

import io
import pickle

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_same_model, clinic, clouds, glvq, mislabelled, slow_after
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.encoding.encoder import Encoder

pytestmark = pytest.mark.filterwarnings("ignore:These columns are left out")
TABLE, Y = clinic()
RNG = np.random.default_rng(0)
MEASURED = RNG.normal(50, 10, 60).round(1)
DAYS = pd.date_range("2024-01-01", periods=60)


@pytest.fixture(scope="module")
def clf():
    return glvq().with_curriculum(encode=True).fit(TABLE, Y)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("a", ["?", " 3.5 ", *MEASURED[2:].astype(str)], "number"),
        ("a", ["unknown"] * 20 + [*MEASURED[20:].astype(str)], "number"),
        ("a", RNG.integers(1000, 10**6, 60), "number"),
        ("body mass index", RNG.integers(18, 45, 60), "number"),
        ("valid", RNG.integers(30, size=60), "number"),
        ("a", pd.array([1, None, 3] * 20, "Int64"), "number"),
        ("a", ["TRUE", "false", None] * 20, "boolean"),
        ("a", ["1", "2", "3a"] * 20, "category"),
        ("a", ["007", "012", "100"] * 20, "category"),
        ("a", pd.Categorical([1, 2, 3] * 20), "category"),
        ("a", DAYS, "date"),
        ("a", DAYS.date, "date"),
        ("a", DAYS.tz_localize("Europe/Berlin"), "date and time"),
        ("a", DAYS - DAYS[0], "duration"),
        ("a", RNG.permutation(100)[:60], "a row number"),
        ("a", np.cumsum(RNG.integers(1, 500, 60)), "number"),
        ("PatientId", np.arange(60) // 3, "an ID"),
        ("a", [f"N{i}" for i in range(60)], "free text or an ID"),
        ("a", [None, "", "?"] * 20, "empty"),
        ("a", ["same"] * 60, "constant"),
    ],
)
def test_what_a_column_is_taken_for(name, cells, kind):
    table = pd.DataFrame({name: cells, "other": MEASURED})
    encoder = Encoder.fit(table)
    found = encoder.columns[0].kind
    assert found == kind
    assert np.isfinite(encoder.transform(table, quiet=True)).all()


def test_the_numbers_are_those_of_plain_numpy():
    encoder = Encoder.fit(TABLE)
    found = pd.DataFrame(encoder.transform(TABLE), TABLE.index, encoder.features)
    days = pd.to_datetime(TABLE["seen"]).astype("int64")
    for name, raw in (
        ("marker", pd.to_numeric(TABLE["marker"], "coerce")),
        ("seen", days),
    ):
        filled = raw.fillna(raw.median())
        np.testing.assert_allclose(
            found[name], (filled - filled.mean()) / filled.std(ddof=0), atol=1e-9
        )
    np.testing.assert_array_equal(found["marker is blank"], TABLE["marker"] == "?")
    np.testing.assert_array_equal(found["site = south"], TABLE["site"] == " south")
    np.testing.assert_array_equal(found["site is blank"], TABLE["site"].isna())
    np.testing.assert_array_equal(found["smokes"], TABLE["smokes"])


def test_every_library_and_reader_gives_the_same_numbers():
    expected, text = Encoder.fit(TABLE).transform(TABLE), TABLE.to_csv(index=False)
    by_polars = pl.read_csv(io.StringIO(text))
    tables = [
        pd.read_csv(io.StringIO(text)),
        pd.read_csv(io.StringIO(text), dtype=str),
        pd.read_csv(
            io.StringIO(text), na_values="?", parse_dates=["seen"]
        ).convert_dtypes(),
        by_polars,
        pl.read_csv(io.StringIO(text), try_parse_dates=True),
        by_polars.to_arrow(),
        TABLE.to_numpy(),
        TABLE.to_numpy().tolist(),
    ]
    for table in tables:
        np.testing.assert_allclose(
            Encoder.fit(table).transform(table), expected, atol=1e-9
        )


def test_an_audit_names_what_it_leaves_out_and_shows_the_users_values(tmp_path):
    y = Y.copy()
    y[[5, 40, 200]] = y[[200, 200, 5]]
    with pytest.warns(
        lvq.CurriculumWarning, match=r"'patient' \(a row number\), 'note'"
    ):
        found = lvq.audit(TABLE, y)
    assert {5, 40, 200} <= set(found.disputed[:8]) and "'nothing' (empty)" in repr(
        found
    )
    found.to_html(tmp_path / "own.html")
    found.to_html(tmp_path / "given.html", TABLE.iloc[::-1, ::-1])
    own, given = (
        (tmp_path / f"{n}.html").read_text("utf-8").split("</figure>")[1]
        for n in ("own", "given")
    )
    assert own == given and f"<td>{TABLE['marker'].iloc[found.suspects[0]]}</td>" in own


def test_a_row_number_does_not_blind_the_audit_and_a_plain_fit_names_it():
    X, y, flips = mislabelled()
    order = np.argsort(y, kind="stable")
    X = np.c_[X[order], np.arange(90)]
    assert sorted(order[lvq.audit(X, y[order]).suspects]) == flips
    with pytest.warns(lvq.CurriculumWarning) as caught:
        glvq().with_curriculum(objective="host").fit(X, y[order])
    assert any("only to name the rows: 'x4'" in str(w.message) for w in caught)


def test_without_encode_the_refusal_names_the_columns_and_the_keyword():
    with pytest.raises(
        ValueError, match=r"'marker', 'age'.*'site', 'seen'.*encode=True"
    ):
        glvq().with_curriculum().fit(TABLE, Y)


def test_the_fit_is_that_on_the_encoded_numbers(clf):
    rows = Encoder.fit(TABLE).transform(TABLE)
    with pytest.warns(lvq.CurriculumWarning, match="left out"):
        own_loss = clone(clf).set_params(objective="host").fit(TABLE, Y)
    assert_same_model(own_loss, glvq().with_curriculum().fit(rows, Y), 1e-5)
    assert clf.score(TABLE, Y) > 0.9 and clf.n_features_in_ == 8
    assert clf.encoded_names_[0] == "marker" and "'note'" in clf.recipe_["encode"]


def test_columns_are_found_by_name_and_a_missing_one_is_refused(clf):
    moved = TABLE.iloc[:, ::-1].drop(columns="note").assign(extra=1)
    np.testing.assert_array_equal(clf.predict_proba(moved), clf.predict_proba(TABLE))
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        clf.predict(TABLE.drop(columns="age"))
    with pytest.raises(ValueError, match="'age' contains infinity"):
        clf.predict(TABLE.assign(age=np.inf))


@pytest.mark.filterwarnings("ignore:These columns are unlike")
def test_unexpected_cells_are_handled_and_reported(clf):
    with pytest.warns(lvq.CurriculumWarning, match=r"'site' has the new .* \['west'\]"):
        assert clf.score(TABLE.assign(site="west"), Y) > 0.9
    with pytest.warns(lvq.CurriculumWarning, match=r"'marker' holds \['pending'\]"):
        found = clf.predict_proba(TABLE.assign(marker="pending"))
    np.testing.assert_array_equal(found, clf.predict_proba(TABLE.assign(marker=None)))


def test_rows_of_no_weight_and_test_rows_never_reach_the_encoder(plug):
    table, seen = TABLE.assign(site=["far"] * 6 + [*TABLE["site"][6:]]), []
    with pytest.warns(lvq.CurriculumWarning, match="'far'"):
        clf = (
            glvq()
            .with_curriculum(encode=True, objective="host")
            .fit(table, Y, sample_weight=np.arange(240) > 5)
        )
    assert "site = far" not in clf.encoded_names_
    plug(lvq_curriculum_fit_start=lambda X: seen.append(X[:, 0].mean()))
    GridSearchCV(clf, {"start": [0.5]}, cv=2, error_score="raise").fit(TABLE, Y)
    np.testing.assert_allclose(seen, 0, atol=1e-5)


@pytest.mark.slow
def test_nor_do_the_test_rows_of_a_comparison(plug):
    seen = []
    plug(lvq_curriculum_fit_start=lambda X: seen.append(X[:, 0].mean()))
    result = lvq.compare(glvq(), TABLE, Y, encode=True, seeds=2)
    np.testing.assert_allclose(seen, 0, atol=1e-5)
    assert result.scores["auto"].min() > 0.85


def test_compare_gives_the_spread_of_the_importances(tmp_path):
    y = np.where(np.arange(240) % 40 == 1, Y[::-1], Y)
    result = lvq.compare(
        glvq().with_curriculum(encode=True, objective="host"), TABLE, y, seeds=3
    )
    runs = result.importances["auto"]
    assert runs.shape == (3, 8) and runs.mean().idxmax() == "marker"
    np.testing.assert_allclose(runs.sum(axis=1), 1)
    dots = lvq.plot_importances(result, top=1).collections[0].get_offsets()
    np.testing.assert_allclose(dots[:, 0], 100 * runs["marker"])
    result.to_html(path := tmp_path / "report.html")
    assert "smokes = " in path.read_text("utf-8")


def test_it_is_saved_and_resumed_with_its_encoder(clf, tmp_path):
    given = {"validation_data": (TABLE[::9], Y[::9])}
    glvq().with_curriculum(encode=True).fit(TABLE, Y, stop_at=5, **given).save(
        tmp_path / "fit"
    )
    twin = pickle.loads(pickle.dumps(clf.load(tmp_path / "fit")))
    twin.fit(TABLE, Y, resume=True, **given).save(tmp_path / "fit")
    twin = clf.load(tmp_path / "fit")
    np.testing.assert_allclose(
        twin.predict_proba(TABLE), clf.predict_proba(TABLE), atol=1e-5
    )
    pd.testing.assert_frame_equal(
        twin.prototype_frame(), clf.prototype_frame(), atol=1e-4
    )
    assert twin.audit_.left_out == clf.audit_.left_out


@pytest.mark.filterwarnings("ignore:The column")
@pytest.mark.parametrize(
    ("dropped", "opset"), slow_after(2, [([], 17), ([], 21), (["seen"], 13)])
)
def test_onnx_takes_the_raw_columns(clf, dropped, opset):
    if dropped:
        clf = clone(clf).fit(TABLE.drop(columns=dropped), Y)
    rows = TABLE[::10].copy()
    rows.iloc[:4, 3] = ["west", "?", "south", None]
    rows.iloc[:5, 5] = ["2000-02-29", "1969-12-31", "", "2024-03-01", "2100-03-01"]
    session = onnxruntime.InferenceSession(
        clf.export_onnx(None, opset).SerializeToString()
    )
    feed = {
        i.name: rows[i.name].fillna("").to_numpy(object)
        if i.type == "tensor(string)"
        else pd.to_numeric(rows[i.name], "coerce").to_numpy(float)
        for i in session.get_inputs()
    }
    assert [*feed] == [n for n in TABLE.columns[1:6] if n not in dropped]
    _, labels, shares = session.run(None, feed)
    assert labels.tolist() == clf.predict(rows).tolist()
    np.testing.assert_allclose(shares, clf.predict_proba(rows), atol=1e-4)
    empty = {name: values[:0] for name, values in feed.items()}
    assert session.run(None, empty)[2].shape == (0, 2)


def test_exports_that_cannot_be_are_refused(clf):
    with pytest.raises(ValueError, match="Use export_onnx"):
        clf.export_predict()
    with pytest.raises(ValueError, match="give no scaler"):
        clf.export_onnx(scaler=StandardScaler())
    renamed = (
        glvq()
        .with_curriculum(encode=True, objective="host")
        .fit(TABLE.rename(columns={"age": "label"}), Y)
    )
    with pytest.raises(ValueError, match=r"cannot be called \['label'\]"):
        renamed.export_onnx()


@pytest.mark.parametrize(("names", "no_label"), [([*"abc"], ""), ([-3, 0, 1], -4)])
def test_without_an_encoder_onnx_gives_a_nan_row_no_class(names, no_label):
    X, y = clouds()
    graph = glvq().with_curriculum().fit(X, np.array(names)[y]).export_onnx()
    X[1, 2] = np.nan
    codes, labels, shares = onnxruntime.InferenceSession(graph.SerializeToString()).run(
        None, {"X": X[:3]}
    )
    assert (codes[1], labels[1]) == (-1, no_label)
    np.testing.assert_array_equal(np.isnan(shares).all(axis=1), [False, True, False])


def test_labels_as_people_type_them():
    X, y = clouds()
    names = np.array(["ant", "bee", "cat"], object)[y]
    names[::12] = "Ant "
    for run in lvq.audit, glvq().with_curriculum(objective="host").fit:
        with pytest.warns(lvq.CurriculumWarning, match=r"\['Ant ', 'ant'\]"):
            run(X, names)
        with pytest.raises(ValueError, match="multi-label"):
            run(X, [["a"], ["a", "b"]] * 45)
        with pytest.raises(ValueError, match=r"missing values .* \[0\]"):
            run(X, pa.chunked_array([pa.array([None, *names[1:]]).dictionary_encode()]))


def test_arrow_and_polars_keep_their_names_for_a_teacher():
    X, y, flips = mislabelled()
    shares = 0.85 * np.eye(3)[np.arange(90) % 3] + 0.05
    table = pa.table({str(k): shares[:, k] for k in (2, 0, 1)})
    assert sorted(lvq.audit(X, y, teacher=table).suspects) == flips
    picker = make_column_transformer((StandardScaler(), [*"pqr"]))
    clf = glvq().with_curriculum(difficulty=make_pipeline(picker, LogisticRegression()))
    assert sorted(clf.fit(pl.DataFrame(X, [*"pqrs"]), y).audit_.suspects) == flips
