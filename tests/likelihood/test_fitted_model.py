"""A model fitted by the likelihood is one, however it is asked, stored or exported."""

import pickle
from functools import cache

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from cases import CASES
from helpers import (
    assert_same_model,
    clouds,
    gaussians,
    glvq,
    mislabelled,
    slow,
    slow_but_for,
)
from prosemble import models
from prosemble.core.activations import sigmoid_beta
from scipy.special import expit

import lvq_curriculum_plugin as lvq
from lvq_curriculum_plugin.plugins.registry import adapt

ROWS, Y, _ = gaussians(150, gap=2, share=0.3)
X = pd.DataFrame(ROWS, columns=list("abcd")).assign(
    b=np.exp(ROWS[:, 1]), site=np.where(ROWS[:, 2] + Y > 0.5, "north", "south")
)
FAMILIES = [
    "GLVQ",
    "GRLVQ",
    "GMLVQ",
    "LGMLVQ",
    "GTLVQ",
    "SCMNG",
    "RSLVQ",
    "DKGMLVQ",
    "SiameseGLVQ",
    "LVQMLN",
]


def unfitted(name="GMLVQ", **options):
    model = getattr(models, name)(n_prototypes_per_class=2, max_iter=30)
    return model.with_curriculum(encode=True, **options)


@cache
def fitted(name="GMLVQ"):
    return unfitted(name).fit(X, Y)


@pytest.mark.parametrize("name", slow_but_for(FAMILIES, "GMLVQ"))
def test_the_host_the_explanation_a_file_and_onnx_all_agree(name, tmp_path):
    clf = fitted(name)
    chances, predicted = clf.predict_proba(X), clf.predict(X)
    assert (
        clf.recipe_["objective"].startswith("the likelihood") and clf.score(X, Y) > 0.8
    )
    if name != "GRLVQ":  # The host's predict ignores the relevances.
        np.testing.assert_array_equal(
            clf.estimator_.predict(clf.model_rows(X)), predicted
        )

    explanation = clf.explain(X)
    np.testing.assert_allclose(expit(explanation.lead), chances.max(axis=1), atol=1e-4)
    if explanation.contributions is not None:
        assert list(explanation.contributions) == list(X)
        np.testing.assert_allclose(
            explanation.contributions.sum(axis=1), explanation.lead, atol=1e-6
        )

    clf.save(tmp_path / "model.lvq")
    loaded = lvq.CurriculumClassifier.load(tmp_path / "model.lvq")
    for twin in loaded, pickle.loads(pickle.dumps(clf)):
        np.testing.assert_array_equal(twin.predict_proba(X), chances)
    session = onnxruntime.InferenceSession(clf.export_onnx().SerializeToString())
    feed = {k: X[k].to_numpy(object if k == "site" else float) for k in X}
    np.testing.assert_allclose(
        session.run(["probabilities"], feed)[0], chances, atol=1e-4
    )


@pytest.mark.parametrize("name", ["GMLVQ", slow("GRLVQ")])
def test_the_stored_model_is_the_one_that_was_trained(name):
    clf = unfitted(name).fit(X, Y, validation_data=(X, Y))
    loss = -np.log(clf.predict_proba(X)[np.arange(len(Y)), Y]).mean()
    assert loss == pytest.approx(clf.history_["val_loss"][-1], abs=0.005)


def test_prototypes_are_possible_cases_in_the_users_units():
    clf = fitted()
    frame = clf.prototype_frame()
    for name in "abcd":
        assert frame[name].between(X[name].min() - 1e-5, X[name].max() + 1e-5).all()
    np.testing.assert_allclose(
        clf.model_rows(frame[list(X)])[:, :4], clf.prototypes_[:, :4], atol=1e-4
    )
    assert clf.encoded_names_[-1] == "(offset)"
    assert len(clf.encoded_names_) == clf.prototypes_.shape[1]
    assert lvq.plot_prototypes(clf, X) and lvq.plot_profiles(clf)


def test_a_paused_fit_resumes_exactly_and_its_file_holds_no_row(tmp_path):
    clf = unfitted().fit(X, Y, stop_at=11)
    assert max(map(np.size, stored_arrays(clf))) < X.size
    clf.save(tmp_path / "model.lvq")
    clf = lvq.CurriculumClassifier.load(tmp_path / "model.lvq").fit(X, Y, resume=True)
    assert_same_model(clf, fitted(), 0)
    assert clf.recipe_ == fitted().recipe_


def stored_arrays(clf):
    arrays = []
    pickle.dumps(
        clf, protocol=5, buffer_callback=lambda b: arrays.append(np.asarray(b))
    )
    return arrays


def test_validation_rows_teach_nothing():
    held_out = X.assign(a=-X["a"]), Y
    assert_same_model(unfitted().fit(X, Y, validation_data=held_out), fitted(), 1e-5)


@pytest.mark.slow
def test_plain_errors_are_corrected_and_checks_are_obeyed():
    rows, y, flips = mislabelled()
    clf = glvq().with_curriculum(encode=True, relabel=True).fit(rows, y)
    assert not clf.sample_weights_[flips].any() and clf.score(*clouds(spread=0.35)) == 1
    assert clf.predict_proba(rows).max(axis=1).mean() > 0.85
    checked = pd.Series(clouds()[1][:40])
    checked[[flips[0], 0]] = y[flips[0]], 1
    clf.fit(rows, y, checked=checked)
    assert clf.sample_weights_[[flips[0], 0]].tolist() == [1, 0]


def test_many_classes_that_lie_apart_keep_the_models_own_loss():
    y = np.arange(120) % 4
    rows = 3 * np.eye(4)[y] + np.random.default_rng(0).normal(0, 0.5, (120, 4))
    clf = glvq().with_curriculum(encode=True).fit(rows, y)
    assert "lie well apart" in clf.recipe_["objective"]
    assert_same_model(
        clf, glvq().with_curriculum(encode=True, objective="host").fit(rows, y), 0
    )


def test_without_encode_the_likelihood_is_asked_for_and_keeps_the_columns():
    plain = glvq().with_curriculum("soft").fit(ROWS, Y)
    assert plain.recipe_["objective"] == "the model's own loss"
    clf = (
        models.GMLVQ(max_iter=30)
        .with_curriculum("soft", objective="likelihood")
        .fit(ROWS, Y)
    )
    np.testing.assert_array_equal(clf.estimator_.predict(ROWS), clf.predict(ROWS))
    np.testing.assert_array_equal(
        clf.export_predict(None).call(np.float32(ROWS)), clf.predict(ROWS)
    )
    assert clf.score(ROWS, Y) > 0.8


def test_the_models_own_loss_takes_scales_and_practice_rows():
    clf = unfitted(objective="host", scales="learned", practice=2).fit(X, Y)
    np.testing.assert_array_equal(
        clf.estimator_.predict(clf.model_rows(X)), clf.predict(X)
    )
    assert clf.score(X, Y) > 0.8 and clf.history_["loss"][-1] < 0


@pytest.mark.parametrize(
    ("model", "why"),
    [
        slow(models.LVQ1(max_iter=3), "does not train by gradients"),
        slow(models.OCGLVQ(max_iter=3), "does not go by its nearest prototype"),
        (glvq(transfer_fn=sigmoid_beta), "you have set its transfer_fn"),
    ],
)
def test_other_models_keep_their_loss_and_say_so_or_refuse(model, why):
    assert why in model.with_curriculum(encode=True).fit(X, Y).recipe_["objective"]
    with pytest.raises(ValueError, match=f"objective='likelihood' cannot apply.*{why}"):
        model.with_curriculum(encode=True, objective="likelihood").fit(X, Y)


def test_no_model_as_it_comes_counts_as_having_a_loss_of_the_users_choice():
    for name in CASES:
        model = CASES[name]()[0]
        chosen = adapt(model).chosen_params()
        assert set(adapt(model).settings().loss_options) <= set(chosen), name


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": "margin"}, "objective must be"),
        ({"practice": -1}, "practice must be"),
        ({"scales": "rank"}, "scales must be"),
        ({"scales": "learned"}, "only encode=True scales"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        glvq().with_curriculum(**options).fit(ROWS, Y)


def test_a_loop_of_ones_own_refuses_them():
    with pytest.raises(ValueError, match="practice=4 acts on prototypes"):
        lvq.Curriculum("soft", practice=4)
