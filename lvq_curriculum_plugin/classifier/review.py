"""What it takes to put a fitted classifier to work, and to have it reviewed."""

import copy
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_scalar

from ..common.devices import own_jax_settings
from ..common.tables import encode
from ..encoding.columns import Column
from ..encoding.kinds import CATEGORY
from ..errors import silenced, warn
from ..inputs.labels import read_pair
from ..predicting.overlap import MOSTLY
from ..predicting.referral import Referral
from ..predicting.scorecard import scorecard
from .predictions import PredictingModel, fitted_state


class ReviewedModel(PredictingModel):
    """Refers doubtful rows, watches its columns, and shows itself to a reviewer."""

    def with_referral(self, X: Any, y: Any, max_error: float = 0.1) -> Self:
        """Return a copy that knows when to leave the decision to a person.

        For each true class, the expected share of its rows that are decided, and
        decided wrongly, is at most ``max_error``. That holds if new rows of each class
        are like these. A class with too few rows is named, with the number that it
        lacks.

        Args:
            X: Rows that the classifier did not train on. A table is refused if most
                of its rows are training rows, in any order.
            y: Their true labels.
            max_error: A share between 0 and 1.
        """
        fitted = fitted_state(self)
        bounds: Any = {"min_val": 0, "max_val": 1, "include_boundaries": "neither"}
        check_scalar(max_error, "max_error", Real, **bounds)
        X, labels = read_pair((X, y), "(X, y)")
        codes = fitted.model.adapter.merge_labels(encode(labels, fitted.classes, "y"))
        overlap = fitted.overlap(fitted.columns.features_and_numbers(X, quiet=True)[0])
        if overlap:
            share = "All" if overlap == 1 else f"About {overlap:.0%}"
            message = (
                f"{share} of these are training rows, on which a model is too sure of "
                "itself. The guarantee holds only for rows that it did not train on."
            )
            if overlap > MOSTLY:
                raise ValueError(message)
            warn(message)
        with self._working_on(X):
            referral = Referral.of(fitted.log_chances(X), codes, float(max_error))
        referral.warn_of_rare_classes(fitted.classes)
        twin = copy.deepcopy(self)
        twin._fitted = replace(fitted_state(twin), referral=referral)
        return twin

    def refers(self, X: Any) -> NDArray[np.bool_]:
        """Tell for each row whether a person should decide, in place of ``predict``."""
        fitted = fitted_state(self)
        rule = fitted.rule(self.costs)
        if rule.least_odds is None:
            raise ValueError(
                "This classifier has no rule for referral. Get one with "
                "clf = clf.with_referral(X, y), from rows that it did not train on."
            )
        with self._working_on(X):
            logits = fitted.log_chances(X)
        predicted = (
            logits.argmax(axis=1) if rule.costs is None else rule.cheapest(logits)
        )
        return rule.refers(logits, predicted)

    def drift(self, X: Any) -> pd.DataFrame:
        """Compare some rows with the training rows, the most changed column first.

        Returns:
            A pandas frame with a line for each column that the model reads. ``change``
                is the largest difference between training and now in the share of the
                rows below some value, of some categories, or of blanks. It runs from 0
                to 1, and on n sound rows it is about 1/√n. ``broken`` says what is
                grossly wrong, if anything.
                ``usual`` and ``now`` are the median or the commonest category, and
                ``usual_blanks`` and ``blanks`` the shares that are blank or unknown.
        """
        fitted = fitted_state(self)
        profile, columns = fitted.known_profile(), fitted.columns.as_encoder().used
        numbers = fitted.columns.features_and_numbers(X, quiet=True)[1].astype(float)
        broken, middle = profile.breaks(numbers), len(profile.quantiles) // 2
        usual = profile.quantiles[middle]
        frame = pd.DataFrame(
            {
                "change": profile.changes(numbers, columns),
                "broken": [broken.get(j, "") for j in range(len(columns))],
                "usual": pd.array(list(map(_usual_value, columns, usual)), object),
                "now": pd.array(list(map(_typical_value, columns, numbers.T)), object),
                "usual_blanks": profile.blanks,
                "blanks": np.isnan(numbers).mean(axis=0),
            },
            pd.Index([column.name for column in columns], name="column"),
        )
        return frame.iloc[np.lexsort((-frame["change"], frame["broken"] == ""))]

    @own_jax_settings()
    def scorecard(self, *, scaler: Any = None) -> pd.DataFrame:
        """Return what each value of each column adds to each class's score.

        The highest score is the likeliest class. Under the likelihood the difference of
        two scores is their log-odds, and otherwise it is ``explain``'s ``lead``.

        Args:
            scaler: As in ``explain``.

        Returns:
            A pandas frame of ``column``, ``value``, and an effect for each class.
                ``attrs["base"]`` has the scores to add them to. ``attrs["note"]`` says
                whether the sum is exact, or each effect is a mean; and
                ``attrs["ends"]`` what holds beyond the listed numbers.
        """
        fitted = fitted_state(self)
        explainer, profile = fitted.explainer(scaler), fitted.known_profile()
        return scorecard(explainer, profile, fitted.columns.encoder is not None)

    @own_jax_settings()
    def to_html(
        self, path: str | PathLike[str], X: Any, y: Any, *, scaler: Any = None
    ) -> None:
        """Write the model on one page, for a reviewer who does not program.

        The page needs no other file, no script and no network. It shows no prototype,
        category or extreme value that fewer than five training rows have.

        Args:
            path: The file.
            X: Rows to test on. The page says so if many are training rows.
            y: Their true labels.
            scaler: As in ``explain``.
        """
        # The page is slow to import, and seldom used.
        from ..reports.model_page.page import write_model_page
        from ..reports.model_page.results import TestResults

        fitted = fitted_state(self)
        X, labels = read_pair((X, y), "(X, y)")
        profile, columns = (
            fitted.known_profile(),
            fitted.columns.as_encoder(scaler).used,
        )
        y = fitted.model.adapter.merge_labels(encode(labels, fitted.classes, "y"))
        X = X if scaler is None else scaler.transform(X)
        features, numbers = fitted.columns.features_and_numbers(X, quiet=True)
        predicted = self.predict(X)
        with silenced():  # The rows have had their warnings.
            test = TestResults(
                classes=fitted.classes,
                features=features,
                y=y,
                predicted=encode(predicted, fitted.classes, "y"),
                chances=self.predict_proba(X),
                referred=None if fitted.referral is None else self.refers(X),
                broken=[columns[j].name for j in sorted(profile.breaks(numbers))],
                overlap=fitted.overlap(features),
                costs=self.costs,
            )
        write_model_page(path, fitted, test, scaler)


def _usual_value(column: Column, median: float) -> Any:
    if column.kind == CATEGORY:
        return column.categories[int(np.argmax(column.shares))] or None
    return column.in_own_units(np.array([median]))[0]


def _typical_value(column: Column, numbers: NDArray[Any]) -> Any:
    filled = numbers[~np.isnan(numbers)]
    if column.kind != CATEGORY:
        return _usual_value(column, np.median(filled)) if len(filled) else None
    counts = np.bincount(filled.astype(int), minlength=1)
    return (
        column.known[counts.argmax()]
        if counts.max() > len(numbers) - len(filled)
        else None
    )
