"""Find the rows that repeat one case, which must stay on one side of a split."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from ..auditing.copies import number_cases
from ..auditing.partition import Partition
from ..auditing.teachers.teacher import comparable
from ..inputs.teacher_features import as_numbers


def cases_of(X: Any) -> NDArray[Any]:
    """Return a number for each row, which the rows of one case share.

    In a table of few distinct values, equal rows are different cases.
    """
    if issparse(X) or np.ndim(X) != 2:
        return Partition.of(comparable(X, X)).copy
    rows = _as_codes(X)
    return number_cases(rows, Partition.of(rows).copy)


def _as_codes(X: Any) -> NDArray[Any]:
    if (numbers := as_numbers(X)) is not None:
        return numbers
    import pandas as pd

    columns = np.asarray(X, object).T
    return np.transpose([pd.factorize(column.astype(str))[0] for column in columns])
