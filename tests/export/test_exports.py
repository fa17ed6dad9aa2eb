"""ONNX and ``jax.export``. ``test_models`` runs them on every model."""

import json
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from helpers import ROOT, clouds, glvq, slow_after
from prosemble.core.distance import manhattan_distance_matrix
from prosemble.core.manifolds import SPD
from prosemble.models import GLVQ, SVQOCC, RiemannianSRNG
from sklearn import preprocessing
from sklearn.pipeline import make_pipeline

from lvq_curriculum_plugin.export.onnx_graph import Graph

X, Y = clouds()


def run(exported, rows):
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    return session.run(None, {"X": np.asarray(rows, "float32")})


@pytest.mark.parametrize(
    "names", slow_after(1, [["é", "b", "c"], [30, -1, 2**40], [True, False, True]])
)
def test_labels_probabilities_and_names(names, tmp_path):
    frame, y = pd.DataFrame(X, columns=[*"pqrs"]), np.array(names)[Y]
    clf = glvq(n_prototypes_per_class=2).with_curriculum().fit(frame, y)
    clf.export_onnx(path=tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert [o.name for o in session.get_outputs()] == [
        "predictions",
        "label",
        "probabilities",
    ]
    codes, labels, shares = session.run(None, {"X": X})
    assert codes.dtype == np.int64
    assert (
        labels.tolist() == clf.classes_[codes].tolist() == clf.predict(frame).tolist()
    )
    np.testing.assert_allclose(shares, clf.predict_proba(frame), atol=1e-5)
    metadata = session.get_modelmeta().custom_metadata_map
    assert json.loads(metadata["feature_names"]) == [*"pqrs"]
    assert json.loads(metadata["classes"]) == clf.classes_.tolist()


@pytest.mark.parametrize(
    "name", slow_after(1, ["StandardScaler", "MinMaxScaler", "RobustScaler"])
)
def test_a_scaler_in_front(name):
    rows = pd.DataFrame(X * [1, 100, 0.01, 5] + 40, columns=[*"pqrs"])
    model = make_pipeline(getattr(preprocessing, name)(), glvq().with_curriculum())
    scaler, clf = model.fit(rows, Y)
    exported = clf.export_onnx(scaler=scaler)
    np.testing.assert_allclose(
        run(exported, rows)[2], model.predict_proba(rows), atol=2e-3
    )
    assert exported.metadata_props[0].value == json.dumps([*"pqrs"])
    with pytest.raises(TypeError, match="scaler must be a StandardScaler"):
        clf.export_onnx(scaler=preprocessing.QuantileTransformer())


@pytest.mark.parametrize("opset", [13, 21])
def test_opsets_fixed_batches_and_unequal_classes(opset):
    clf = glvq(n_prototypes_per_class=[1, 3, 2]).with_curriculum().fit(X, Y)
    exported = clf.export_onnx(90, opset)
    assert exported.opset_import[0].version == opset
    np.testing.assert_array_equal(run(exported, X)[0], clf.predict(X))


def test_a_fit_of_format_1_exports_the_probabilities_that_it_gave():
    folder = ROOT / "tests" / "saved" / "format_1"
    known, clf = (
        np.load(folder / "expected.npz"),
        pickle.loads((folder / "auto.pkl").read_bytes()),
    )
    np.testing.assert_allclose(
        run(clf.export_onnx(), known["X"])[2], known["auto/proba"], atol=1e-4
    )


def test_export_predict_gives_labels_or_says_why_not():
    clf = glvq().with_curriculum().fit(X, 10 * Y + 5)
    exported = jax.export.deserialize(clf.export_predict(None).serialize())
    np.testing.assert_array_equal(exported.call(X[:7]), clf.predict(X[:7]))
    for names in ["a", "b", "c"], [1, 2, 2**40]:
        clf.fit(X, np.array(names)[Y])
        with pytest.raises(ValueError, match="positions=True"):
            clf.export_predict()
        codes = clf.export_predict(90, positions=True).call(X)
        np.testing.assert_array_equal(clf.classes_[codes], clf.predict(X))


def test_a_chosen_distance_is_exported():
    clf = glvq(distance_fn=manhattan_distance_matrix).with_curriculum().fit(X, Y)
    nearest = (
        np.abs(X[:, None] - np.asarray(clf.prototypes_)).sum(axis=2).argmin(axis=1)
    )
    np.testing.assert_array_equal(run(clf.export_onnx(), X)[0], nearest)
    np.testing.assert_array_equal(clf.predict(X), nearest)


def test_what_cannot_be_exported_is_refused_by_name():
    class Cautious(GLVQ):
        def predict(self, X):
            return jnp.minimum(super().predict(X), 1)

    clf = Cautious(max_iter=2).with_curriculum().fit(X, Y)
    for export in clf.export_onnx, clf.export_predict:
        with pytest.raises(
            ValueError, match="Cautious cannot be exported: its own predict"
        ):
            export()


@pytest.mark.slow
def test_a_model_that_needs_an_operation_with_no_rule_is_refused():
    roots = X.reshape(-1, 2, 2)
    rows = (roots @ roots.swapaxes(1, 2) + np.eye(2)).reshape(-1, 4)
    clf = RiemannianSRNG(SPD(2), max_iter=1).with_curriculum("vanilla").fit(rows, Y)
    with pytest.raises(ValueError, match=r"RiemannianSRNG .* 'eigh'"):
        clf.export_onnx()


@pytest.mark.parametrize(
    "function",
    [
        lambda X: jnp.concatenate([X[:, 1::2], X[:, :1] ** 3], axis=1),
        lambda X: jnp.stack([X[:, 0], jnp.sin(X[:, 2])], axis=1),
        lambda X: jnp.stack(jnp.split(X, 2, axis=1)).max(axis=0),
        lambda X: jnp.tile(sum(jnp.unstack(X, axis=1))[:, None], (1, 3)),
        lambda X: jnp.log1p(jnp.expm1(X) ** 2) * jax.lax.rsqrt(1 + jnp.abs(X)),
        lambda X: jnp.where(jnp.where(X > 0, X != 1, X < -1), jax.nn.sigmoid(X), -X),
        lambda X: (
            X.reshape(-1, 2).max(axis=1).reshape(-1, 2) + jnp.arccosh(2 + X[:, :2] ** 2)
        ),
    ],
)
def test_operations_that_a_users_distance_may_hold(function):
    graph, expected = Graph("trial", None, 4), function(X)
    graph.output("result", *graph.trace(function), "float32", expected.shape[1])
    np.testing.assert_allclose(run(graph.model(17, {}), X)[0], expected, atol=1e-5)


def test_an_operation_with_no_rule_is_refused_by_name():
    with pytest.raises(ValueError, match=r"trial cannot be exported .* 'sort'"):
        Graph("trial", None, 4).trace(jnp.sort)


@pytest.mark.parametrize("name", ["expm1", "log1p"])
def test_small_values_keep_their_digits(name):
    rows = np.float32(np.geomspace(1e-30, 0.9, 200)[:, None] * [1, -1, 3, 0])
    graph = Graph("trial", None, 4)
    graph.output("result", *graph.trace(getattr(jnp, name)), "float32", 4)
    expected = getattr(np, name)(rows.astype(float))
    np.testing.assert_allclose(run(graph.model(17, {}), rows)[0], expected, rtol=2e-6)


@pytest.mark.parametrize("opset", slow_after(1, [13, 21]))
def test_an_empty_batch_gives_empty_results(opset):
    exported = glvq().with_curriculum().fit(X, Y).export_onnx(None, opset)
    assert [part.shape for part in run(exported, X[:0])] == [(0,), (0,), (0, 3)]


@pytest.mark.parametrize(
    "names", [np.uint64([0, 2**63, 2**64 - 1]), np.int64([-(2**63), 0, 2**63 - 1])]
)
def test_the_largest_labels_do_not_wrap(names):
    clf = glvq().with_curriculum().fit(X, names[Y])
    *labels, of_nan = run(clf.export_onnx(), [*X, [np.nan] * 4])[1].tolist()
    assert labels == clf.predict(X).tolist() and of_nan not in names.tolist()


def test_a_jax_program_is_made_for_every_platform():
    clf = glvq().with_curriculum().fit(X, Y)
    assert {"cpu", "cuda", "tpu"} <= set(clf.export_predict().platforms)
    assert clf.export_predict(platforms=["cuda"]).platforms == ("cuda",)


@pytest.mark.slow
def test_a_one_class_tie_goes_to_the_target_as_in_the_host():
    rows = X + np.repeat(np.float32([8, -8, 0]), 30)[:, None]
    model = SVQOCC(n_prototypes=2, response_type="uniform", target_label=1, max_iter=5)
    clf = model.with_curriculum("vanilla")
    clf.fit(rows, np.repeat([1, 0], [60, 30]), initial_prototypes=rows[[0, 30]])
    assert np.any(clf.estimator_.decision_function(rows) == 0.5)
    expected = clf.estimator_.predict(rows)
    for found in (
        clf.predict(rows),
        clf.predict_proba(rows).argmax(axis=1),
        clf.decision_function(rows) > 0,
        run(clf.export_onnx(), rows)[0],
    ):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize(
    "names", slow_after(1, [[0, 1], [-1, 1], [False, True], [1.0, 2.0]])
)
def test_a_jax_program_gives_no_class_for_nan_or_infinity(names):
    clf = glvq().with_curriculum().fit(X, np.array(names)[Y % 2])
    rows = np.array(X[:6], "float32")
    rows[0, 1], rows[1, 0] = np.nan, -np.inf
    found = np.asarray(clf.export_predict(None).call(rows))
    assert not np.isin(found[:2], names).any()
    np.testing.assert_array_equal(found[2:], clf.predict(X[2:6]))
    assert clf.export_predict(6, positions=True).call(rows)[:2].tolist() == [-1, -1]
