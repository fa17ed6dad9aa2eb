"""The models that a user would try in our place."""

from typing import Any, Self

import numpy as np
from lightgbm import LGBMClassifier, early_stopping
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


class Boosting(ClassifierMixin, BaseEstimator):
    """The mean of five LightGBM models, each stopped early on its own fold."""

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, self.models_ = np.unique(y), []
        for train, held in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            model = LGBMClassifier(
                n_estimators=2000,
                learning_rate=0.04,
                num_leaves=16,
                colsample_bytree=0.5,
                subsample=0.8,
                subsample_freq=1,
                n_jobs=1,
                verbose=-1,
            )
            stop = early_stopping(40, verbose=False)
            model.fit(
                X[train], y[train], eval_set=[(X[held], y[held])], callbacks=[stop]
            )
            self.models_.append(model)
        return self

    def predict_proba(self, X: Any) -> Any:
        return np.mean([model.predict_proba(X) for model in self.models_], axis=0)


def on_encoded_columns(classifier: Any) -> Any:
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
    )
    categories = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=50, sparse_output=False
    )
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=categories
    )
    return make_pipeline(columns, classifier)


RIVALS = {
    "Logistic": on_encoded_columns(
        LogisticRegressionCV(
            Cs=[0.01, 0.1, 1, 10], cv=3, scoring="neg_log_loss", max_iter=200
        )
    ),
    "Boosting": on_encoded_columns(Boosting()),
}


def held_out_chances(X: Any, y: Any, seed: int, penalty: float = 1.0) -> Any:
    """Return what cleanlab is given: the probabilities of five logistic regressions."""
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    model = LogisticRegression(C=1 / penalty, max_iter=1000)
    return cross_val_predict(model, X, y, cv=folds, method="predict_proba")


def by_cleanlab(y: Any, chances: Any) -> tuple[Any, Any]:
    """Return each row's badness, and which rows are named, by cleanlab's defaults."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    return -get_label_quality_scores(y, chances), find_label_issues(
        y, chances, n_jobs=1
    )
