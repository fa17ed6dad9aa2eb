"""What ``set_fit_request`` and its kin asked for outlives a file and a pickle."""

import copy
import pickle

import numpy as np
import pytest
import sklearn
from helpers import assert_same_model, clouds, glvq
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metadata_routing import get_routing_for_object

from lvq_curriculum_plugin import CurriculumClassifier
from lvq_curriculum_plugin.storage import snapshots

X, Y = clouds()


@pytest.fixture(autouse=True)
def _routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def through_a_file(clf, folder):
    # A program may save and load before it turns routing on.
    with sklearn.config_context(enable_metadata_routing=False):
        clf.save(folder / "model.lvq")
        return CurriculumClassifier.load(folder / "model.lvq")


def asking():
    clf = glvq().with_curriculum("soft").set_score_request(sample_weight=True)
    return clf.set_fit_request(sample_weight="cost", groups=False, verified=True)


def requests(estimator):
    return repr(get_routing_for_object(estimator))


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_loaded_classifier_is_routed_to_as_before(is_fitted, tmp_path):
    clf = asking().fit(X, Y) if is_fitted else asking()
    loaded = through_a_file(clf, tmp_path)
    for twin in loaded, clone(loaded), pickle.loads(pickle.dumps(clf)), copy.copy(clf):
        assert requests(twin) == requests(asking())
    cost = np.random.default_rng(0).uniform(0.1, 3, len(Y))
    make_pipeline(loaded).fit(X, Y, cost=cost)
    direct = glvq().with_curriculum("soft").fit(X, Y, sample_weight=cost)
    assert_same_model(loaded, direct)
    with pytest.raises(UnsetMetadataPassedError, match=r"CurriculumClassifier\.fit"):
        make_pipeline(loaded).fit(X, Y, difficulty=cost)


@pytest.mark.parametrize("wanted", [False, None])
def test_a_teacher_keeps_its_requests(wanted, tmp_path):
    """From 1.10, scikit-learn itself requests the weights for ``score``."""
    teacher = make_pipeline(
        StandardScaler().set_fit_request(sample_weight=wanted),
        LogisticRegression().set_fit_request(sample_weight=True),
    )
    loaded = through_a_file(glvq().with_curriculum(difficulty=teacher), tmp_path)
    assert list(map(requests, loaded.difficulty)) == list(map(requests, teacher))


def test_an_older_pickle_holds_the_object_itself():
    state = snapshots.take(vars(asking()), to_file=False)
    state["extras"]["_metadata_request"] = asking().get_metadata_routing()
    (restored := CurriculumClassifier(None)).__setstate__(state)
    assert requests(restored) == requests(asking())
