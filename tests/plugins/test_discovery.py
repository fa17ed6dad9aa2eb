"""``with_curriculum`` appears on prosemble's models, and nothing else changes."""

import numpy as np
import pytest
from helpers import clouds, python
from prosemble.models import GMLVQ

from lvq_curriculum_plugin import attach

OFF = {"LVQ_CURRICULUM_AUTOLOAD": "0"}
HOST, OURS = "from prosemble.models import GLVQ", "import lvq_curriculum_plugin"
USE = "print(type(GLVQ().with_curriculum('soft')).__name__)"
HEAVY = "print([m for m in ('jax', 'lvq_curriculum_plugin') if m in sys.modules])"
ORDERS = [([HOST], {}), ([HOST, OURS], OFF), ([OURS, HOST], OFF)]
MODELS = """
class SupervisedPrototypeModel: pass
class GLVQ(SupervisedPrototypeModel): pass
def __getattr__(name): return type(name, (), {})
"""


@pytest.fixture
def stand_in(tmp_path):
    """A folder with an empty prosemble, for the real one takes seconds to import."""
    (tmp_path / "prosemble").mkdir()
    (tmp_path / "prosemble" / "__init__.py").touch()
    (tmp_path / "prosemble" / "models.py").write_text(MODELS)
    return tmp_path


@pytest.mark.parametrize(("imports", "variables"), ORDERS)
def test_the_method_is_attached_in_any_order_of_imports(imports, variables, stand_in):
    code = "; ".join([*imports, "print(GLVQ.with_curriculum.__module__)"])
    assert python(code, cwd=stand_in, **variables).startswith("lvq_curriculum_plugin.")


@pytest.mark.slow
@pytest.mark.parametrize(("imports", "variables"), ORDERS)
def test_the_method_is_there(imports, variables):
    assert "CurriculumClassifier" in python("; ".join([*imports, USE]), **variables)


def test_start_up_imports_neither_jax_nor_the_package():
    armed = "assert '_lvq_curriculum_autoload' in sys.modules"
    assert python(f"import sys; {armed}; {HEAVY}") == "[]\n"


def test_a_plain_fit_gives_the_same_numbers_without_us(tmp_path):
    X, y = clouds()
    np.savez(tmp_path / "data.npz", X=X, y=y)
    code = (
        "import sys, numpy as np; from prosemble.models import GMLVQ;"
        "model = GMLVQ(max_iter=10).fit(**np.load('data.npz'));"
        "assert 'lvq_curriculum_plugin' not in sys.modules;"
        "np.save('omega.npy', model.omega_)"
    )
    python(code, cwd=tmp_path, **OFF)
    model = GMLVQ(max_iter=10)
    model.with_curriculum().fit(X, y)
    alone = np.load(tmp_path / "omega.npy")
    np.testing.assert_allclose(model.fit(X, y).omega_, alone, atol=1e-6)


def test_a_broken_package_does_not_break_the_host(stand_in):
    code = f"import sys; sys.modules['lvq_curriculum_plugin'] = None; {HOST}"
    assert "could not attach to prosemble" in python(code, cwd=stand_in)


def test_attach_keeps_a_classs_own_method_and_refuses_an_instance():
    assert attach(type("Own", (), {"with_curriculum": 7})).with_curriculum == 7
    with pytest.raises(TypeError, match="takes a class"):
        attach(GMLVQ())


def test_a_finder_with_no_find_spec_is_passed_over(stand_in):
    code = """
import sys

class Old:
    def find_module(self, name, path=None):
        return None

sys.meta_path.insert(1, Old())
from prosemble.models import GLVQ
print(hasattr(GLVQ, "with_curriculum"))
"""
    assert python(code, cwd=stand_in).split()[-1] == "True"
