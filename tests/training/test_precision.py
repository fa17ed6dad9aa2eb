"""A GPU keeps three digits of a product unless the program asks for more."""

import re

import pytest
from cases import CASES, WITH_LOSS
from helpers import slow_but_for

from lvq_curriculum_plugin.training import caching

PRODUCT = re.compile(r"stablehlo\.(?:dot_general|convolution).*")


@pytest.mark.parametrize("name", slow_but_for(WITH_LOSS, "RiemannianSRNG"))
def test_every_product_asks_for_full_precision(name, monkeypatch):
    texts, program = [], caching._program

    def noting(*key):
        def call(*arguments):
            texts.append(program(*key).lower(*arguments).as_text())
            return program(*key)(*arguments)

        return call

    monkeypatch.setattr(caching, "_program", noting)
    model, X, y = CASES[name](epsilon=0.0)
    clf = model.with_curriculum("soft").fit(X, y)
    clf.predict_proba(X)
    texts.append(clf.export_predict(len(X)).mlir_module())
    products = PRODUCT.findall("\n".join(texts))
    assert products
    assert [line for line in products if "HIGHEST" not in line] == []
