"""A fit and an audit read a table alike, in any order and from any frame library."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import glvq, slow_after

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.inputs.reader import read_rows

pytestmark = pytest.mark.filterwarnings("ignore:These columns")
N_ROWS = 150
LIBRARIES = {
    "pandas": lambda values: values,
    "polars": pl.from_pandas,
    "arrow": lambda values: (
        pa.Table.from_pandas(values, preserve_index=False)
        if values.ndim == 2
        else pa.chunked_array([pa.array(values)])
    ),
}


def draw(seed):
    """A table that is sorted by its labels, with a random choice of arguments."""
    rng, names = np.random.default_rng(seed), np.array(["flu", "cold", "well"])
    truth = rng.integers(3, size=N_ROWS)

    def rater(error):
        return np.where(rng.random(N_ROWS) < error, (truth + 1) % 3, truth)

    def sometimes(values, share):
        return pd.Series(values, dtype=object).where(rng.random(N_ROWS) < share, None)

    X = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=list("abc"))
    X += 4 * np.eye(3)[truth]
    if is_raw := bool(seed % 2):
        X["site"] = sometimes(rng.choice(["north", "south"], N_ROWS), 0.9)
        X["age"] = sometimes(rng.integers(20, 90, N_ROWS), 0.9).astype(float)
        days = pd.to_timedelta(rng.integers(400, size=N_ROWS), "D")
        X["seen"] = pd.Timestamp("2023-06-01") + days
    y = pd.Series(names[rater(0.1)])
    extras = {
        "groups": pd.Series(rng.integers(60, size=N_ROWS)).map("p{}".format),
        "verified": (y == names[truth]) & (rng.random(N_ROWS) < 0.2),
        "checked": sometimes(names[truth], 0.2),
        "votes": pd.DataFrame({k: sometimes(names[rater(0.2)], 0.7) for k in "uv"}),
    }
    given = {"X": X, "y": y} | {k: v for k, v in extras.items() if rng.random() < 0.4}
    given = reordered(given, np.argsort(y, kind="stable"))
    given["X"] = given["X"].assign(id=np.arange(N_ROWS))
    return given, is_raw or seed % 4 == 0


def reordered(given, order):
    return {name: values.iloc[order] for name, values in given.items()}


def fit(given, encode):
    return glvq().with_curriculum(encode=encode, random_state=0).fit(**given)


@pytest.mark.filterwarnings("ignore:The columns .* make up 99%")
@pytest.mark.parametrize("seed", slow_after(2, [2, 0, 1, *range(3, 8)]))
def test_the_entry_the_order_and_the_library_change_nothing(seed):
    given, encode = draw(seed)
    expected, clf = lvq.audit(**given), fit(given, encode)
    assert len(expected.suspects) > 4 and "id" in expected.left_out
    np.testing.assert_array_equal(clf.audit_.probability, expected.probability)
    np.testing.assert_array_equal(clf.audit_.suggested, expected.suggested)

    order = np.random.default_rng(seed).permutation(N_ROWS)
    for library, convert in LIBRARIES.items():
        other = {k: convert(v) for k, v in reordered(given, order).items()}
        again = fit(other, encode)
        for found in again.audit_, lvq.audit(**other):
            np.testing.assert_allclose(
                found.probability, expected.probability[order], 0, 1e-3, err_msg=library
            )
        np.testing.assert_allclose(
            again.predict_proba(other["X"]),
            clf.predict_proba(given["X"])[order],
            atol=0.01,
            err_msg=library,
        )


@pytest.mark.filterwarnings("ignore:.* votes for")
@pytest.mark.parametrize("seed", range(8))
def test_some_rows_of_what_was_read_are_what_reading_those_rows_gives(seed):
    given, _ = draw(seed)
    is_known = given["y"] != "cold"
    if "checked" in given:
        is_known &= given["checked"] != "cold"
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(is_known))[:70]
    taken, read = read_rows(**given).take(rows), read_rows(**reordered(given, rows))
    for name in "labels", "index", "classes", "y", "verified", "checked", "votes":
        np.testing.assert_array_equal(getattr(taken, name), getattr(read, name), name)
    pd.testing.assert_frame_equal(taken.table, read.table)
    if "groups" in given:
        assert taken.group_names[taken.groups].tolist() == [*given["groups"].iloc[rows]]
