"""Each of the host's options does what the host documents, or is refused."""

import numpy as np
import optax
import pytest
from cases import CASES
from helpers import assert_same_model, clouds, glvq, margins, slow
from prosemble.core.callbacks import Callback
from prosemble.models import GMLVQ, LVQ1

from lvq_curriculum_plugin import CurriculumWarning

X, Y = clouds()
HELD_OUT = clouds(60, seed=1)


class Recorder(Callback):
    def __init__(self):
        self.events, self.prototypes = [], []

    def on_fit_start(self, model, X):
        self.events.append("start")

    def on_iteration_end(self, model, info):
        self.events.append(info["iteration"])
        self.prototypes.append(np.asarray(info["prototypes"]))
        self.labels = info["prototype_labels"]

    def on_fit_end(self, model, info):
        self.events.append("end")


def plain(validation_data=None, **options):
    clf = glvq(**options).with_curriculum("vanilla")
    return clf.fit(X, Y, validation_data=validation_data)


def path(**options):
    """The prototypes after each step."""
    recorder = Recorder()
    plain(callbacks=[recorder], **options)
    return np.array(recorder.prototypes)


@pytest.mark.parametrize(
    "options",
    [
        slow({"optimizer": "sgd"}),
        slow({"optimizer": "adamw"}),
        {"optimizer": optax.rmsprop(0.01)},
        slow({"lr_scheduler": "cosine_decay"}),
        {"lr_scheduler": "linear", "lr_scheduler_kwargs": {"end_value": 0.005}},
        slow({"lr_scheduler": optax.linear_schedule(0.1, 0.0, 15)}),
        {"gradient_accumulation_steps": 4},
        {"gradient_checkpointing": True},
        {"prototypes_initializer": "class_mean"},
        slow({"n_prototypes_per_class": [2, 5, 1]}),
        {"ema_decay": 0.8},
        {"lookahead": {"sync_period": 4, "slow_step_size": 0.3}},
    ],
    ids=lambda options: next(iter(options)),
)
def test_options_that_the_hosts_python_loop_honours(options):
    assert_same_model(plain(**options), glvq(use_scan=False, **options).fit(X, Y), 1e-4)


@pytest.mark.slow
def test_a_scheduler_keeps_the_chosen_optimizer():
    constant = plain(optimizer="rmsprop", lr_scheduler=optax.constant_schedule(0.02))
    assert_same_model(constant, glvq(optimizer="rmsprop").fit(X, Y), 1e-5)


def test_warm_up_and_accumulation_do_not_count_as_convergence():
    assert plain(epsilon=1e-6, lr_scheduler="warmup_constant").n_iter_ == 20
    assert plain(epsilon=1e-6, gradient_accumulation_steps=5).n_iter_ == 20


def test_class_weight_is_a_sample_weight():
    names, rows = np.array(["a", "b", "c"])[Y], np.r_[:30, 30:90:3]
    for option, factors in ({"b": 3}, [1, 3, 1]), ("balanced", [1 / 3, 1, 1]):
        weighted = glvq(class_weight=option).with_curriculum("soft")
        by_row = glvq().with_curriculum("soft")
        weighted.fit(X[rows], names[rows])
        by_row.fit(X[rows], names[rows], sample_weight=np.take(factors, Y[rows]))
        assert_same_model(weighted, by_row, 1e-5)
    unweighted = glvq().with_curriculum("soft").fit(X[rows], names[rows])
    assert np.abs(unweighted.prototypes_ - weighted.prototypes_).max() > 1e-3


def test_validation_data_is_recorded_at_each_step():
    clf, mu = plain(HELD_OUT), [margins(*HELD_OUT, p, range(3)) for p in path()]
    np.testing.assert_allclose(clf.history_["val_loss"], np.mean(mu, 1), atol=1e-5)
    np.testing.assert_allclose(clf.history_["val_accuracy"], np.mean(np.less(mu, 0), 1))
    np.testing.assert_array_equal(clf.val_loss_history_, clf.history_["val_loss"])


def test_patience_and_restore_best_follow_the_validation_loss():
    options = {"lr": 0.5, "max_iter": 60}
    steps = path(**options)
    losses = [margins(*HELD_OUT, p, range(3)).mean() for p in steps]
    best = [int(np.argmin(losses[: i + 1])) for i in range(60)]
    last = next(i for i in range(60) if i - best[i] >= 4)
    clf = plain(HELD_OUT, patience=4, restore_best=True, **options)
    assert (clf.n_iter_, clf.stop_reason_) == (last + 1, "patience")
    np.testing.assert_allclose(clf.prototypes_, steps[best[last]], atol=1e-5)
    assert clf.best_loss_ == pytest.approx(losses[best[last]], abs=1e-5)


def test_restore_best_without_validation_data():
    clf = plain(lr=1.5, restore_best=True)
    lowest = clf.history_["loss"].min()
    assert lowest < clf.history_["loss"][-1]
    assert margins(X, Y, clf.prototypes_, range(3)).mean() == pytest.approx(
        lowest, 1e-5
    )


def test_options_that_never_get_their_turn_are_reported():
    with pytest.warns(CurriculumWarning, match="patience and restore_best can act"):
        glvq(patience=2, restore_best=True).with_curriculum("soft").fit(X, Y)


def test_frozen_parameters_stay():
    def fit(frozen):
        model = GMLVQ(max_iter=10, freeze_params=[frozen], optimizer="adamw")
        return model.with_curriculum("soft").fit(X, Y, initial_prototypes=X[:3])

    np.testing.assert_array_equal(fit("prototypes").prototypes_, X[:3])
    omega = np.asarray(fit("omega").omega_)
    np.testing.assert_array_equal(omega, omega[0, 0] * np.eye(4))


def test_a_backbone_may_have_its_own_rate():
    options = {"bb_lr": 0.001, "epsilon": 0.0}
    model, X, y = CASES["SiameseGLVQ"](**options)
    assert_same_model(model.with_curriculum("vanilla").fit(X, y), model.fit(X, y), 1e-4)


@pytest.mark.parametrize("dtype", [slow("float16"), "bfloat16"])
def test_mixed_precision_rounds_the_pass_and_not_the_weights(dtype):
    half, full = plain(mixed_precision=dtype), plain()
    assert half.prototypes_.dtype == "float32"
    assert 0 < np.abs(half.history_["loss"] - full.history_["loss"]).max() < 0.01
    host = glvq(mixed_precision=dtype).fit(X, Y)
    assert half.history_["loss"][0] == pytest.approx(float(host.loss_history_[0]), 0.01)


@pytest.mark.parametrize("batch_size", [slow(None), 32])
def test_callbacks_fire_once_a_pass(batch_size):
    recorder = Recorder()
    model = glvq(max_iter=3, batch_size=batch_size, callbacks=[recorder])
    clf = model.with_curriculum("bootstrap").fit(X, np.array(["a", "b", "c"])[Y])
    assert recorder.events == ["start", 0, 1, 2, "end"]
    assert recorder.labels.tolist() == ["a", "b", "c"]
    np.testing.assert_array_equal(recorder.prototypes[-1], clf.prototypes_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (glvq(optimizer="lbfgs"), "optimizer='lbfgs' is refused"),
        (glvq(optimizer=optax.sgd(0.1), lr_scheduler="linear"), "lr_scheduler cannot"),
        (glvq(freeze_params=["omega"]), r"freeze_params names \['omega'\]"),
        (glvq(lookahead={"period": 3}), "lookahead takes"),
        (glvq(lr_scheduler_kwargs={"end_value": 0}), "needs an lr_scheduler"),
        (glvq(class_weight={7: 1}), "class_weight has the labels"),
        (glvq(class_weight={0: -1}), "class_weight must be"),
        (LVQ1(batch_size=8, patience=2), "no loss, so batch_size and patience"),
    ],
)
def test_refusals_name_the_option(model, message):
    with pytest.raises(ValueError, match=message):
        model.with_curriculum().fit(X, Y)
