"""An audit and its page hold no names, notes or codes that they have no use for."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import glvq, slow_after
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import lvq_curriculum_plugin as lvq

pytestmark = pytest.mark.filterwarnings(
    "ignore::lvq_curriculum_plugin.CurriculumWarning"
)

RNG, ROWS = np.random.default_rng(0), np.arange(300)
PATIENT = ROWS // 6
TRUTH = RNG.integers(2, size=50)[PATIENT]
Y = TRUTH ^ (ROWS % 20 == 7)
SIZE = (RNG.normal(size=300) + 6 * TRUTH).round(3)
PRIVATE = {
    "a name": [f"private{i}" for i in ROWS],
    "rare words": [f"private{i}" if i % 3 == 1 else "none given" for i in ROWS],
    "a repeated code": [f"private{i}" for i in PATIENT],
    "a declared code": pd.Categorical([f"private{i}" for i in PATIENT]),
    "an idle category": [f"private{i % 3}" for i in ROWS],
    "notes among numbers": ["private" if i == 7 else f"{i % 17}.5" for i in ROWS],
    "a record number": 77_777_000 + RNG.permutation(999)[PATIENT],
    "an address": [f"77.77.7.{i}" if i % 2 else f"{i} private" for i in ROWS],
}


def leaks(found, path, X=None):
    found.to_html(path, X)
    assert len(found.suspects) >= 10
    held = pickle.dumps(found).decode("latin-1") + str(found.exhibit.values)
    held += path.read_text("utf-8").split("</figure>")[1]
    return "private" in held or "77777" in held or "77.77.7" in held


@pytest.mark.parametrize("kind", PRIVATE)
@pytest.mark.parametrize(
    "teacher", slow_after(1, ["probabilities", "built in", "pipeline"])
)
def test_an_audit_and_its_page(kind, teacher, tmp_path):
    table = pd.DataFrame({"size": SIZE, "contact": PRIVATE[kind]})
    only_size = make_column_transformer(("passthrough", ["size"]))
    teachers = {
        "pipeline": make_pipeline(only_size, LogisticRegression()),
        "probabilities": 0.96 * np.eye(2)[TRUTH] + 0.02,
    }
    found = lvq.audit(table, Y, teacher=teachers.get(teacher), groups=PATIENT)
    assert not leaks(found, tmp_path / "page.html")
    assert f"<td>{SIZE[found.suspects[0]]:.4g}</td>" in (
        tmp_path / "page.html"
    ).read_text("utf-8")


def test_the_page_of_a_saved_classifier_that_is_given_the_table(tmp_path):
    table = pd.DataFrame({"size": SIZE} | PRIVATE)
    clf = (
        glvq()
        .with_curriculum(encode=True, objective="host")
        .fit(table, Y, groups=PATIENT)
    )
    found = pickle.loads(pickle.dumps(clf)).audit_
    for given in table, pl.from_pandas(table), table.to_numpy()[:, ::-1]:
        assert not leaks(found, tmp_path / "page.html", given)


def test_values_that_tell_the_classes_apart_are_shown(tmp_path):
    table = pd.DataFrame(
        {
            "stage": np.array(["early", "late"])[TRUTH ^ (ROWS % 7 == 0)],
            "income": (30_000 + 2_000 * SIZE).round(-2).astype(int),
            "level": [f"{size + 10:.2f}" for size in SIZE],
            "seen": [
                str(np.datetime64("2024-01-01") + np.timedelta64(i % 97, "D"))
                for i in ROWS
            ],
        }
    )
    found = lvq.audit(table, Y)
    found.to_html(path := tmp_path / "page.html")
    for row in found.suspects:
        for value in table.iloc[row]:
            assert f"<td>{value}</td>" in path.read_text("utf-8")
