"""Print the seconds of a process's first fits, with the import of this package.

python benchmarks/first_fit.py one|search [STRATEGY]
"""

import sys
import time
from typing import Any

import numpy as np
from prosemble.models import GLVQ, GMLVQ
from sklearn.datasets import load_iris


def main(task: str, strategy: str | None = None) -> None:
    def fit(model: Any) -> Any:
        model = model if strategy is None else model.with_curriculum(strategy)
        return model.fit(X, y)

    X, y = load_iris(return_X_y=True)
    begun = time.perf_counter()
    if task == "one":
        np.asarray(fit(GMLVQ()).predict(X))
    else:
        for lr in np.geomspace(0.001, 0.1, 20).tolist():
            np.asarray(fit(GLVQ(lr=lr, epsilon=0.0)).prototypes_)
    print(time.perf_counter() - begun)


if __name__ == "__main__":
    main(*sys.argv[1:])
