"""A tiny, seeded, learnable problem for each supervised prosemble model.

``CASES[name](**overrides)`` returns ``(unfitted_model, X, y)``. Overrides go to
the model's constructor and win over the defaults chosen here.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prosemble import models
from prosemble.core.manifolds import SO

Features = NDArray[np.float32]
Labels = NDArray[np.int32]
Data = tuple[Features, Labels]
Case = tuple[models.SupervisedPrototypeModel, Features, Labels]

N_ROWS = 36
N_CLASSES = 3
N_FEATURES = 4
IMAGE_SIDE = 6


def _labels() -> Labels:
    return np.arange(N_ROWS, dtype=np.int32) % N_CLASSES


def blobs() -> Data:
    """Three Gaussian clouds, each centred on its own axis."""
    y = _labels()
    noise = np.random.default_rng(0).normal(0, 0.5, (N_ROWS, N_FEATURES))
    return (2 * np.eye(N_FEATURES)[y] + noise).astype(np.float32), y


def target_and_outliers() -> Data:
    """A majority cloud (label 0) inside a shell of outliers (label 1)."""
    y = (_labels() == 2).astype(np.int32)
    X = np.random.default_rng(0).normal(0, 0.4, (N_ROWS, N_FEATURES))
    X[y == 1] *= 2.5 / np.linalg.norm(X[y == 1], axis=1, keepdims=True)
    return X.astype(np.float32), y


def rotations() -> Data:
    """Flattened 3x3 rotation matrices, turned about one axis per class."""
    y = _labels()
    noise = np.random.default_rng(0).normal(0, 0.1, (N_ROWS, 3))
    eye = np.eye(3)
    skew = np.cross(eye, (0.4 * eye[y] + noise)[:, None, :])
    # The Cayley transform maps a skew-symmetric matrix to a rotation.
    X = np.linalg.solve(eye - skew, eye + skew)
    return X.reshape(N_ROWS, -1).astype(np.float32), y


def images() -> Data:
    """Flattened grey images in [0, 1]: row stripes, column stripes or checks."""
    y = _labels()
    row, col = np.indices((IMAGE_SIDE, IMAGE_SIDE))
    patterns = np.stack([row, col, row + col]).reshape(N_CLASSES, -1) % 2
    noise = np.random.default_rng(0).normal(0, 0.15, (N_ROWS, IMAGE_SIDE**2))
    return np.clip(patterns[y] + noise, 0, 1).astype(np.float32), y


def _build(
    name: str, data: Callable[[], Data], defaults: dict[str, Any], /, **overrides: Any
) -> Case:
    options = {"max_iter": 20, "lr": 0.02, "random_seed": 0, **defaults, **overrides}
    return getattr(models, name)(**options), *data()


def _group(
    names: str, data: Callable[[], Data], **defaults: Any
) -> dict[str, Callable[..., Case]]:
    return {name: partial(_build, name, data, defaults) for name in names.split()}


_MLP = {"hidden_sizes": (8,), "latent_dim": 4, "activation": "tanh"}
_CNN = {
    "input_shape": (IMAGE_SIDE, IMAGE_SIDE, 1),
    "channels": (4,),
    "kernel_sizes": (3,),
    "latent_dim": 4,
}
# At the default margin of zero the CBC hinge loss starts at almost zero.
_CBC = {"n_components": 9, "n_classes": N_CLASSES, "margin": 0.3}

CASES: dict[str, Callable[..., Case]] = {
    **_group(
        """GLVQ GLVQ1 GLVQ21 GRLVQ GMLVQ LGMLVQ GTLVQ LVQ1 LVQ21 MedianLVQ
        CELVQ SLVQ RSLVQ MRSLVQ LMRSLVQ DKGLVQ DKGRLVQ DKGMLVQ WGLVQ WGMLVQ WGRLVQ""",
        blobs,
    ),
    # Neighbourhood cooperation needs more than one prototype per class.
    **_group(
        """SNG SRNG SMNG SCMNG SLNG STNG CELVQ_NG MCELVQ_NG LCELVQ_NG TCELVQ_NG
        RSLVQ_NG MRSLVQ_NG LMRSLVQ_NG DKGLVQ_NG DKGRLVQ_NG DKGMLVQ_NG""",
        blobs,
        n_prototypes_per_class=2,
    ),
    **_group("CBC", blobs, **_CBC),
    **_group("LVQMLN PLVQ SiameseGLVQ SiameseGMLVQ SiameseGTLVQ", blobs, **_MLP),
    **_group("ImageGLVQ ImageGMLVQ ImageGTLVQ", images, **_CNN),
    **_group("ImageCBC", images, **_CNN, **_CBC, sigma=0.3, lr=0.05),
    **_group(
        """RiemannianSRNG RiemannianSMNG RiemannianSLNG RiemannianSTNG
        RiemannianDKGLVQ RiemannianDKGRLVQ RiemannianDKGMLVQ
        RiemannianDKSMNG RiemannianDKSLNG RiemannianDKSTNG
        RiemannianDKRSMNG RiemannianDKRSLNG RiemannianDKRSTNG
        RiemannianDKMSMNG RiemannianDKMSLNG RiemannianDKMSTNG""",
        rotations,
        manifold=SO(3),
        n_prototypes_per_class=2,
    ),
    **_group(
        """OCGLVQ OCGRLVQ OCGMLVQ OCLGMLVQ OCGTLVQ
        OCGLVQ_NG OCGRLVQ_NG OCGMLVQ_NG OCLGMLVQ_NG OCGTLVQ_NG
        OCRSLVQ OCMRSLVQ OCLMRSLVQ OCRSLVQ_NG OCMRSLVQ_NG OCLMRSLVQ_NG
        OCDKGLVQ OCDKGRLVQ OCDKGMLVQ OCDKGLVQ_NG OCDKGRLVQ_NG OCDKGMLVQ_NG
        SVQOCC SVQOCC_R SVQOCC_M SVQOCC_LM SVQOCC_T""",
        target_and_outliers,
    ),
}

NO_LOSS = ["LVQ1", "LVQ21", "MedianLVQ"]
WITH_LOSS = [name for name in CASES if name not in NO_LOSS]
ANNEALING = [
    name
    for name in CASES
    if name.endswith("NG") or name.startswith(("Riemannian", "SVQOCC"))
]


# The default run checks these against the host: from a fit to its exports, or by their
# loss and gradient. Between them they have every cost and metric. The rest are slow.
END_TO_END = "OCGMLVQ RiemannianSRNG PLVQ LVQ1"
BY_TUNED_LOSS = """GTLVQ GLVQ1 GLVQ21 SCMNG CELVQ LCELVQ_NG SLVQ MRSLVQ RSLVQ_NG OCGRLVQ
    OCGLVQ_NG OCRSLVQ OCRSLVQ_NG SVQOCC"""
BY_DERIVED_LOSS = """DKGRLVQ DKGMLVQ_NG WGMLVQ OCDKGLVQ SiameseGTLVQ LVQMLN CBC
    ImageGLVQ ImageCBC RiemannianDKMSTNG"""
