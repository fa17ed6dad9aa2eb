"""``Predictor``: the part of a fit's result that it takes to answer about new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..common.rows import map_rows
from ..common.tables import finite
from ..inputs.costs import cost_matrix
from ..inputs.drift import ColumnProfile
from ..inputs.model_columns import ModelColumns
from ..likelihood.fitted_model import FittedModel
from ..options import OPTIONS, Situation
from .calibration import Calibration
from .decision_rule import DecisionRule, in_stated_risks
from .explaining import Explainer, RowSummary
from .referral import Referral


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """Its methods take the user's tables, and give classes as codes.

    Attributes:
        calibration: Returns it, and may fit it on first use. Files of format 1, and
            models with their own probabilities, have none.
        summary: Returns what is known of how the training rows lie.
        profile: What their columns were like. Files before format 4 have none.
        referral: The rule for leaving a row to a person, after ``with_referral``.
    """

    model: FittedModel
    classes: NDArray[Any]
    columns: ModelColumns
    calibration: Callable[[], Calibration | None]
    summary: Callable[[], RowSummary]
    profile: ColumnProfile | None = None
    referral: Referral | None = None

    def features(self, X: Any) -> NDArray[np.float32]:
        """Read a table, and warn of columns that are unlike those of training."""
        return self.columns.read(X, self.profile)

    def codes(self, X: Any, costs: Any = None) -> NDArray[Any]:
        """Return each row's likeliest class; with ``costs``, the cheapest."""
        if costs is None:
            return self._for_each_row(self.model.predict, X)
        return self.rule(costs).cheapest(self.log_chances(X))

    def probabilities(self, X: Any) -> NDArray[Any]:
        if self.calibration() is None:
            return self._for_each_row(self.model.predict_proba, X)
        return softmax(self.logits(X), axis=1)

    def logits(self, X: Any) -> NDArray[Any]:
        """Return the classes' scores, calibrated if there is a calibration."""
        scores = finite(self._for_each_row(self.model.class_scores, X)).astype(float)
        calibration = self.calibration()
        return scores if calibration is None else calibration.logits(scores)

    def log_chances(self, X: Any) -> NDArray[Any]:
        """Return the logarithms of the probabilities, up to a constant for each row."""
        if self.calibration() is None:
            return np.log(np.maximum(self.probabilities(X), np.finfo(float).tiny))
        return self.logits(X)

    def rule(self, costs: Any) -> DecisionRule:
        """Return the way from risks to decisions, and check the costs as a fit does."""
        least_odds = None if self.referral is None else self.referral.least_odds
        if costs is None:
            return DecisionRule(None, least_odds)
        matrix = cost_matrix(costs, self.classes)
        situation = Situation.of(self.model.adapter, len(self.classes))
        OPTIONS["costs"].require(costs, situation)
        return DecisionRule(in_stated_risks(matrix, self.class_factors), least_odds)

    @property
    def class_factors(self) -> NDArray[Any] | None:
        """The class weights under which the probabilities hold, if they are known."""
        calibration = self.calibration()
        return None if calibration is None else calibration.class_factors

    @property
    def scores_are_log_odds(self) -> bool:
        """Whether the model trained on the likelihood, and needed no calibrating."""
        calibration = self.calibration()
        if calibration is None or not self.model.gives_log_odds:
            return False
        return bool(np.all(calibration.inverse_temperatures == 1))

    def explainer(self, scaler: Any = None) -> Explainer:
        """``scaler`` is the one that stands in front of the classifier, if any does."""
        encoder = self.columns.as_encoder(scaler)
        return Explainer(self.model, self.classes, encoder, self.summary())

    def importances(self) -> NDArray[Any] | None:
        """Return each of the user's columns' share in the decisions, if it is known."""
        weights = self.summary().importances
        weights = self.model.importances() if weights is None else weights
        if weights is None:
            return None
        weights = weights if weights.any() else np.ones(len(weights))
        if not self.columns.are_features:
            weights = self.columns.as_encoder().by_column(weights)
        return weights / weights.sum()

    def known_profile(self) -> ColumnProfile:
        """Return the profile, or say why there is none."""
        if self.profile is None:
            raise ValueError(
                "This classifier is from a file of format 3 or before, which notes "
                "nothing of its training columns. Fit it again."
            )
        return self.profile

    def _for_each_row(self, function: Callable[..., Any], X: Any) -> NDArray[Any]:
        """Sharded rows give a result that is whole in every process."""
        rows = self.columns.read(X, self.profile, may_be_sharded=True)
        return map_rows(function, rows)
