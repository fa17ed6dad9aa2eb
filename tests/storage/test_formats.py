"""What each format version wrote opens whole, and the schema pins today's."""

import json
import pickle
from dataclasses import fields, replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, assert_same_model, clouds, glvq, slow
from sklearn.base import clone

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.fitting.fitted import Fitted
from lvq_curriculum_plugin.storage import schema

SAVED = ROOT / "tests" / "saved"
FITS = sorted(
    path.relative_to(SAVED).as_posix()
    for fit in SAVED.glob("*/*.lvq")
    if fit.with_suffix(".pkl").exists()
    for path in (fit, fit.with_suffix(".pkl"))
)
# Each of these compiles loops that no other test shares.
SLOW_TO_RESUME = "format_1/paused_no_loss", "format_4/paused_encoded"
# Its parameters are of no use to today's method, which takes the first steps again.
RETRAINED = "format_4/paused_encoded"
X, Y = clouds()


def opened(path):
    if path.suffix == ".pkl":
        return pickle.loads(path.read_bytes())
    return lvq.CurriculumClassifier.load(path)


@pytest.mark.parametrize(
    "name", [slow(n) if n.startswith(SLOW_TO_RESUME) else n for n in FITS]
)
def test_a_saved_fit_opens_resumes_and_can_be_saved_again(name, tmp_path, monkeypatch):
    path = SAVED / name
    known = np.load(path.parent / "expected.npz")
    rows = pd.DataFrame(known["X"], columns=list("abcd"))
    opened(path).save(tmp_path / "again.lvq")
    for clf in opened(path), opened(tmp_path / "again.lvq"):
        found = {
            "proba": clf.predict_proba(rows),
            "suspects": clf.label_issues()["row"],
            "entry": clf.entry_step_,
        }
        if path.stem.startswith("paused"):
            clf.fit(rows, known["y"], resume=True)
        if name.startswith(RETRAINED):
            # It keeps its decisions on the labels, so its unbroken twin gets the same.
            monkeypatch.setattr(
                import_module("lvq_curriculum_plugin.fitting.decide"),
                "_with_labels",
                lambda *_: opened(path)._fitted.checkpoint.ranking,
            )
            twin = clone(clf).fit(rows, known["y"])
            assert_same_model(clf, twin, 0)
            assert clf.recipe_["scales"] == twin.recipe_["scales"]
        else:
            found |= {"prototypes": clf.prototypes_, "weights": clf.sample_weights_}
            found["loss"] = clf.history_["loss"]
        for key, value in found.items():
            np.testing.assert_allclose(value, known[f"{path.stem}/{key}"], atol=1e-4)


def test_a_fit_that_was_paused_between_sampled_steps_can_be_finished(tmp_path):
    known = np.load(SAVED / "format_2" / "sampled.npz")
    clf = opened(SAVED / "format_2" / "sampled.lvq")
    clf.fit(known["X"], known["y"], resume=True, stop_at=len(clf.history_["loss"]) + 1)
    clf.save(tmp_path / "again.lvq")
    clf = opened(tmp_path / "again.lvq").fit(known["X"], known["y"], resume=True)
    np.testing.assert_allclose(clf.prototypes_, known["prototypes"], atol=0.01)


@pytest.mark.filterwarnings("ignore:The column")
@pytest.mark.parametrize("name", ["paused.lvq", "paused.pkl"])
def test_an_encoder_of_format_3_reads_cells_as_it_did(name, tmp_path):
    """The new rows have cells that are read otherwise today, such as <5 and 9999."""
    folder = SAVED / "format_3" / "encoded"
    known = json.loads((folder / "expected.json").read_text())
    opened(folder / name).save(tmp_path / "again.lvq")
    for clf in opened(folder / name), opened(tmp_path / "again.lvq"):
        found = clf.predict_proba(pd.DataFrame(known["new"]))
        np.testing.assert_allclose(found, known["proba"], atol=1e-5)
        assert b"secret" not in pickle.dumps(clf)
        clf.fit(pd.DataFrame(known["X"]), known["y"], resume=True)
        np.testing.assert_allclose(clf.prototypes_, known["resumed"], atol=1e-4)


def test_a_fit_from_before_an_option_existed_does_not_resume_with_it():
    known = np.load(SAVED / "format_1" / "expected.npz")
    clf = opened(SAVED / "format_1" / "paused_soft.lvq").set_params(sampling=True)
    with pytest.raises(ValueError, match="sampling changed"):
        clf.fit(pd.DataFrame(known["X"], columns=list("abcd")), known["y"], resume=True)


def test_a_finished_fit_of_format_4_has_nothing_to_resume():
    known = np.load(SAVED / "format_4" / "expected.npz")
    clf = opened(SAVED / "format_4" / "auto.lvq")
    with pytest.warns(lvq.CurriculumWarning, match="nothing to resume"):
        clf.fit(pd.DataFrame(known["X"], columns=list("abcd")), known["y"], resume=True)


def test_a_pickled_audit_of_format_2_opens_and_gains_what_is_new(tmp_path):
    stored = pickle.loads((SAVED / "format_2" / "audit.pickle").read_bytes())
    audit, suspects = stored["audit"], stored["suspects"]
    assert audit.probability.tolist() == stored["probability"]
    assert audit.noise_range == stored["range"] and audit.raters is None
    assert audit.disputed[: len(suspects)].tolist() == suspects
    assert np.flatnonzero(audit.consensus != audit.labels).tolist() == sorted(suspects)
    assert audit.to_check(8).index[0] == f"r{suspects[0]}"
    audit.to_html(tmp_path / "page.html")


@pytest.mark.slow
def test_the_first_file_of_all_opens_and_resumes():
    expected = json.loads((SAVED / "format_1" / "first.json").read_text())
    rows, labels = expected["X"], expected["y"]
    clf = opened(SAVED / "format_1" / "first.lvq")
    np.testing.assert_allclose(clf.predict_proba(rows), expected["proba"], atol=1e-5)
    assert clf.entry_step_.tolist() == expected["entry_step"]
    clf.fit(rows, labels, resume=True)
    np.testing.assert_allclose(clf.prototypes_, expected["resumed"], atol=1e-4)


def test_other_pickled_objects_of_format_1_open(tmp_path):
    objects = opened(SAVED / "format_1" / "objects.pkl")
    text = str(np.load(SAVED / "format_1" / "expected.npz")["comparison/text"])
    assert repr(objects["comparison"]) == text
    objects["comparison"].to_html(tmp_path / "page.html")
    assert objects["curriculum"].wrap(lambda p: p, 9)(np.arange(5.0), 0) == 0.5
    assert objects["opinion"].sure[[10, 20]].all()
    assert objects["functions"][:2] == [lvq.compare, lvq.class_centres]


@pytest.mark.parametrize(
    "path", ["scoring.teacher.Teacher", "registry.register", "analysis.trials.compare"]
)
def test_former_import_paths(path):
    module, _, name = f"{lvq.__name__}.{path}".rpartition(".")
    assert getattr(import_module(module), name) is getattr(lvq, name)


def test_a_paused_fit_keeps_its_recipe_when_the_strategy_changes(plug):
    before = lvq.Strategy(weight_mode="soft", start=0.2, focus=2.0)
    lvq.register(Presets(before), "presets")
    clf = glvq().with_curriculum("moving", ramp=0.5).fit(X, Y, stop_at=5)
    lvq.unregister("presets")
    after = replace(before, weight_mode="hard", start=0.6, focus=0.0)
    plug(lvq_curriculum_strategies=lambda: {"moving": after})
    clf = pickle.loads(pickle.dumps(clf)).fit(X, Y, resume=True, stop_at=9)
    with pytest.raises(ValueError, match="ramp changed"):
        clf.set_params(ramp=None).fit(X, Y, resume=True)
    with pytest.raises(ValueError, match="changed since"):
        clf.set_params(ramp=0.5, strategy="hard").fit(X, Y, resume=True)
    clf.set_params(strategy="moving").fit(X, Y, resume=True)
    assert_same_model(clf, glvq().with_curriculum(before, ramp=0.5).fit(X, Y), 0)


class Presets:
    def __init__(self, strategy):
        self.strategy = strategy

    @lvq.hookimpl
    def lvq_curriculum_strategies(self):
        return {"moving": self.strategy}


def test_the_schema_lists_every_option_and_a_fit_adds_only_its_state():
    rows = pd.DataFrame(X, columns=list("abcd"))
    clf = glvq().with_curriculum("vanilla").fit(rows, Y).with_referral(rows + 0.1, Y)
    assert schema.attributes(schema.OPTIONS) == set(clf.get_params(deep=False))
    assert set(vars(clf)) == schema.attributes(schema.OPTIONS) | {"_fitted"}


def test_every_field_of_the_fitted_state_is_stored():
    parts = {
        "model": {"estimator_", "head"},
        "columns": {"n_columns", "column_names", "encoder", "is_chosen"},
    }
    stored = set().union(*(parts.get(f.name, {f.name}) for f in fields(Fitted)))
    assert stored == schema.attributes(schema.RESULT)


def test_a_renamed_attribute_cannot_change_the_format():
    with pytest.raises(schema.SchemaError, match="labels is missing"):
        schema.convert([schema.Field("_labels", int, 1, "labels")], {"codes": 1}, True)


def test_a_users_public_attributes_are_saved_and_all_are_pickled(tmp_path):
    clf = glvq().with_curriculum()
    clf.site, clf._scratch = "north", range(3)
    clf.save(tmp_path / "model.lvq")
    loaded = opened(tmp_path / "model.lvq")
    assert loaded.site == "north" and not hasattr(loaded, "_scratch")
    assert pickle.loads(pickle.dumps(clf))._scratch == range(3)
