"""Blanks that NumPy would hide, lazy frames, and teachers that refuse some names."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import glvq, mislabelled
from lightgbm import LGBMClassifier
from xgboost import XGBClassifier

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.common.tables import take
from lvq_curriculum_plugin.comparing.splits import cases_of

X, Y, FLIPS = mislabelled()
FRAME = pd.DataFrame(X, columns=list("abcd"))


def with_null(values):
    return pa.array([None, *values[1:].tolist()]).dictionary_encode()


def fit(X=X, y=Y, **given):
    return glvq().with_curriculum().fit(X, y, **given)


@pytest.mark.parametrize("entry", [fit, lvq.audit])
@pytest.mark.parametrize("wrap", [pa.table, pa.record_batch, lambda d: d["label"]])
def test_a_null_label_is_named(entry, wrap):
    with pytest.raises(ValueError, match=r"y has missing values .* positions \[0\]"):
        entry(X, wrap({"label": with_null(np.array(list("pqr"))[Y])}))


@pytest.mark.parametrize(
    "column",
    [with_null(Y), pa.array([None, *(Y[1:] > 0).tolist()]), pa.nulls(90, pa.int8())],
)
def test_nulls_in_an_arrow_table_need_encode(column):
    table = pa.table(FRAME.drop(columns="d")).append_column("d", column)
    for action in lambda: fit(table), lambda: fit(FRAME).predict(table):
        with pytest.raises(ValueError, match=r"columns \['d'\].*encode=True"):
            action()


def test_masked_cells_and_null_weights_are_not_filled_in():
    with pytest.raises(ValueError, match=r"blanks \(nulls\) in the columns \['x0'\]"):
        fit(np.ma.masked_array(X, np.arange(360).reshape(90, 4) == 0))
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        fit(sample_weight=with_null(Y + 1.0))


def test_blanks_in_an_arrow_table_of_votes_are_no_votes():
    votes = pa.table({"ann": with_null(Y), "bob": pa.array(Y).dictionary_encode()})
    raters = lvq.audit(X, votes=votes).raters
    assert raters["votes"].to_dict() == {"ann": 89, "bob": 90}


def test_columns_of_one_name_are_refused():
    twice, votes = FRAME.set_axis([*"abca"], axis=1), pd.DataFrame(np.c_[Y, Y])
    for action in (
        lambda: glvq().with_curriculum(encode=True).fit(twice, Y),
        lambda: lvq.audit(pa.table(list(X.T), names=[*"abca"]), Y),
        lambda: lvq.compare(glvq(), twice, Y),
        lambda: lvq.audit(X, votes=votes.set_axis([*"aa"], axis=1)),
    ):
        with pytest.raises(ValueError, match=r"has several columns called \['a'\]"):
            action()


def test_a_record_batch_and_integers_of_128_bits_are_audited_as_any_table():
    ids = pl.Series("card_id", [10**21 + i for i in range(90)], pl.Int128)
    expected = lvq.audit(FRAME, Y).suspects.tolist()
    batch = pa.record_batch(FRAME)
    assert lvq.audit(batch, Y).suspects.tolist() == expected
    with pytest.warns(lvq.CurriculumWarning, match="card_id"):
        found = lvq.audit(
            pl.from_pandas(FRAME).with_columns(ids), pl.Series(Y).cast(pl.Int128)
        )
    assert found.suspects.tolist() == expected


def test_compare_finds_the_repeated_rows_of_an_arrow_table_with_dates():
    dated = FRAME.assign(day=pd.date_range("2024", periods=90)).iloc[[*range(90), 7]]
    for wrap in pa.table, pa.record_batch:
        cases = cases_of(wrap(dated.reset_index(drop=True)))
        assert len(set(cases)) == 90 and cases[7] == cases[-1]
        assert take(wrap(FRAME), np.array([3, 1])).shape == (2, 4)


def test_a_lazy_frame_is_named():
    lazy, encoding = pl.from_pandas(FRAME).lazy(), glvq().with_curriculum(encode=True)
    for name, action in [
        ("X", lambda: encoding.fit(lazy, Y)),
        ("X", lambda: lvq.audit(lazy, Y)),
        ("X", lambda: lvq.compare(glvq(), lazy, Y)),
        ("X", lambda: fit(FRAME).predict(lazy)),
        ("X", lambda: fit(FRAME, validation_data=(lazy, Y))),
        ("votes", lambda: lvq.audit(X, votes=lazy)),
    ]:
        with pytest.raises(TypeError, match=rf"LazyFrame.*{name}\.collect\(\)"):
            action()


@pytest.mark.parametrize(
    "teacher",
    [
        XGBClassifier(n_estimators=10, min_child_weight=3, n_jobs=1),
        LGBMClassifier(n_estimators=20, min_child_samples=8, verbose=-1, n_jobs=1),
    ],
    ids=["xgboost", "lightgbm"],
)
def test_boosters_take_the_encoded_columns(teacher):
    rng = np.random.default_rng(0)
    table = FRAME.assign(
        band=pd.cut(
            rng.uniform(0, 10, 90),
            [0, 5, 10],
            ordered=False,
            labels=["(0, 5]", "(5, 10]"],
        ),
        form=rng.choice(['{"a": 1}', "<none>", "two\nlines"], 90),
    )
    clf = (
        glvq()
        .with_curriculum(encode=True, objective="host", difficulty=teacher)
        .fit(table, Y)
    )
    assert "band = (0, 5]" in clf.encoded_names_
    assert len(set(np.argsort(-clf.difficulty_)[:8]) & set(FLIPS)) >= 5
