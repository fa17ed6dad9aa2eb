"""The scikit-learn classifier that trains a prototype model with a curriculum."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, Self, cast

import jax
import numpy as np
import sklearn.base
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils import Tags

from .auditing.pipeline import check_class_count
from .classifier.predictions import fitted_state
from .classifier.review import ReviewedModel
from .common.devices import own_jax_settings
from .common.keywords import suggests_keywords
from .common.shards import whole
from .errors import warn
from .fitting.audit import audit
from .fitting.decide import decide, load_decisions
from .fitting.finish import finish, predictor_so_far
from .fitting.fitted import Fitted
from .fitting.read import read
from .fitting.task import FitArguments, Options, Task
from .fitting.train import Run, train
from .inputs.alignment import check_order
from .inputs.reader import read_rows
from .inputs.row_data import RowData
from .inputs.validation import validation_pair
from .plugins.registry import adapt, registry
from .storage import files, snapshots
from .strategies.orders import Order
from .strategies.presets import Strategy
from .strategies.recipe import Recipe
from .strategies.schedules import Schedule
from .strategies.weights import WeightMode


@suggests_keywords
class CurriculumClassifier(ClassifierMixin, ReviewedModel):
    """Trains a copy of a prototype model, easy rows first.

    A keyword left at None takes the strategy's value, and giving that value changes
    nothing. Public attributes that the classifier lacks, such as ``prototypes_``, are
    read from ``estimator_`` and speak your labels.

    Args:
        estimator: The model, which is never changed.
        strategy: A name or a ``Strategy``.
        difficulty: How hard a row is: a name, a scikit-learn classifier, a
            ``Teacher``, a callable ``(model, X, y, *, key)`` or a ``Remeasured`` one.
        schedule: How much is admitted by now: a name or a callable.
        weight_mode: What a row past the threshold weighs: a name or a callable.
        order: Which end comes first: a name or a callable.
        weighting: A further factor on each row's weight, which may remember the rows:
            a name, or an object with ``init`` and ``update``.
        start: The share of rows admitted at first. ``"auto"`` is 0.3; or 1, if the
            fit changes next to no label or row, and no other keyword shapes it.
        end: The share admitted at last, or ``"auto"`` for all but the rows that
            the audit cuts.
        ramp: The share of the steps over which ``start`` grows to ``end``.
        threshold: ``(first, last)`` schedules an absolute threshold instead of a
            share. ``"mean"`` follows the running mean of the difficulty.
        balance: Take the share within each class.
        focus: The peak sharpness β of the extra weight on rows near the current
            boundary; 0 is off. ``"auto"`` also keeps the weight of misclassified rows,
            and scales β to the margins.
        init: ``"host"``, or ``"trusted"`` for per-class k-means of the kept rows.
        relabel: True lets a doubted row count less, or for its likelier class.
            ``"auto"`` does so only with checks or votes, or where the audit finds
            errors among four classes or more. A number for ``end`` turns that off.
        sampling: On a large table, take most steps on a sample that is drawn by the
            rows' weights. With False every step is exact, as in ``vanilla``.
        shrinkage: How strongly a learned matrix is drawn towards the Euclidean metric;
            0 is off. Beyond 3,000 rows it fades in proportion.
        objective: The loss: ``"host"`` for the model's own, ``"likelihood"`` for that
            of a softmax over its distances, or ``"auto"`` for whichever suits the
            table.
        scales: With ``encode=True``: ``"learned"`` for curves that are learned
            for each numeric column, or ``"standard"``. ``"auto"`` learns them along
            with the likelihood.
        practice: Distillation: for each real row, on how many synthetic ones the model
            learns a teacher's probabilities; 0 is off. ``"auto"`` is 4 along with the
            likelihood.
        prototypes: ``"auto"`` chooses the number of prototypes by cross-validation, in
            place of the model's ``n_prototypes_per_class``.
        encode: Take a table as it comes, with categories, dates, blanks and IDs. The
            classifier then encodes and scales the columns itself.
        max_columns: The model reads at most this many of your columns, which the fit
            chooses. Where columns have names, ``predict`` needs no others.
        monotonic_cst: As in scikit-learn: a dict from a column to 1, −1 or 0, or one
            such number for each column. The risk of the second of two classes then
            never falls, or never rises, with that column.
        costs: What it costs to miss a row of each class, as a dict; or a pandas frame
            with true classes down and predicted ones across. ``predict`` then takes
            the class of least expected cost. They may be changed after the fit.
        devices: The JAX devices for the fit and its predictions. Training splits the
            rows over them. Default: the model's own, or else those that hold ``X``.
        random_state: The seed. Default: the model's own.
        progress: Whether to show a bar. Default: on a terminal or in a notebook,
            once a fit has taken two seconds.

    Attributes:
        estimator_: The fitted model, a plain instance of its own class. Its labels
            are positions in ``classes_``.
        classes_: The sorted labels.
        history_: One value a step of ``loss``, ``fraction`` (the scheduled share),
            ``threshold`` (the highest of any class) and ``mean_weight``; with
            validation data, also of ``val_accuracy`` and ``val_loss``.
        difficulty_: Each row's last difficulty; larger is harder. NaN where
            ``sample_weight`` was zero.
        sample_weights_: Each row's weight at the last step: the curriculum's times
            the focus, ``sample_weight`` and ``class_weight``, and the trust in its
            label. Zero for a row that counts for another class.
        entry_step_: The first step at which each row was admitted under its own
            label; −1 if never.
        row_history_: With a ``weighting``, each row's ``mean_margin`` over the steps
            that looked at all rows, and its deviation ``variability``.
        weighting_state_: That weighting's last state, as arrays by name.
        audit_: The ``Audit`` of the labels, if the strategy asked a teacher.
        feature_importances_: Each column's share in the decisions; they add up to 1.
        encoded_names_: With ``encode=True``, a name for each column of ``prototypes_``.
        recipe_: What each part, such as ``cut``, ``pacing`` or ``objective``, did, or
            why it was left out. ``prototypes`` has the choice of size with each size's
            score; or says that the model falls well short of its teacher.
        stop_reason_: ``"max_iter"``, ``"epsilon"``, ``"patience"``, or ``"paused"``
            if the run can be resumed.
    """

    def __init__(
        self,
        estimator: Any,
        strategy: str | Strategy = "auto",
        *,
        difficulty: str | BaseEstimator | Callable[..., ArrayLike] | None = None,
        schedule: str | Schedule | None = None,
        weight_mode: str | WeightMode | None = None,
        order: str | Order | None = None,
        weighting: Any = None,
        start: float | str | None = None,
        end: float | str | None = None,
        ramp: float | None = None,
        threshold: tuple[float, float] | str | None = None,
        balance: bool | None = None,
        focus: float | str | None = None,
        init: str | None = None,
        relabel: bool | str | None = None,
        sampling: bool | None = None,
        shrinkage: float | None = None,
        objective: str | None = None,
        scales: str | None = None,
        practice: float | str | None = None,
        prototypes: str | None = None,
        encode: bool = False,
        max_columns: int | None = None,
        monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None,
        costs: Any = None,
        devices: Sequence[jax.Device] | None = None,
        random_state: int | np.random.RandomState | None = None,
        progress: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.strategy = strategy
        self.difficulty = difficulty
        self.schedule = schedule
        self.weight_mode = weight_mode
        self.order = order
        self.weighting = weighting
        self.start = start
        self.end = end
        self.ramp = ramp
        self.threshold = threshold
        self.balance = balance
        self.focus = focus
        self.init = init
        self.relabel = relabel
        self.sampling = sampling
        self.shrinkage = shrinkage
        self.objective = objective
        self.scales = scales
        self.practice = practice
        self.prototypes = prototypes
        self.encode = encode
        self.max_columns = max_columns
        self.monotonic_cst = monotonic_cst
        self.costs = costs
        self.devices = devices
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        verified: Any = None,
        checked: Any = None,
        votes: Any = None,
        difficulty: Any = None,
        teacher_features: Any = None,
        validation_data: tuple[Any, Any] | None = None,
        X_val: Any = None,
        y_val: Any = None,
        initial_prototypes: Any = None,
        initial_labels: Any = None,
        stop_at: int | None = None,
        resume: bool = False,
    ) -> Self:
        """Train. An error before the end of training leaves any earlier fit as it was.

        Ctrl-C during training leaves a fit that can be resumed.

        Args:
            X: The rows, shape (n, d). A ``jax.Array`` may be split by rows, even over
                several processes; ``y`` and the others are then split alike, or whole.
            y: Their labels, of any sortable kind.
            sample_weight: A factor for each row, or one for all. Rows of weight zero
                are left out of everything, the teacher included.
            groups: Each row's subject. A teacher never scores a row with the labels
                of its group, nor with those of its exact copies.
            verified: True for each label that is known to be right, or just True if
                all are facts. Those are never cut, relabelled or named.
            checked: The true labels that someone has found for some rows, as in
                ``audit``. Every strategy trains those rows on them, and ``auto`` also
                learns from them which other labels are wrong.
            votes: A column of labels for each rater, blank where she gave none. With
                them ``y`` may be None, which stands for the majority's labels.
            difficulty: Your own score for each row; larger is harder.
            teacher_features: Other features of the same rows, for the teacher.
            validation_data: ``(X, y)`` to record at each step, and to steer the
                model's ``patience`` and ``restore_best``.
            X_val: The rows of ``validation_data``, in the form that a ``Pipeline`` can
                transform if its ``transform_input`` names them.
            y_val: Their labels.
            initial_prototypes: Where the prototypes start.
            initial_labels: Their labels. Default: in order of class.
            stop_at: Pause once this many steps were taken.
            resume: Go on with a paused fit, on the same data and options.
        """
        arguments = FitArguments(
            validation=validation_pair(validation_data, X_val, y_val),
            validation_name="validation_data" if X_val is None else "X_val and y_val",
            initial_prototypes=initial_prototypes,
            initial_labels=initial_labels,
            stop_at=stop_at,
            resume=resume,
        )
        with own_jax_settings():
            rows = read_rows(
                X,
                y,
                sample_weight=sample_weight,
                difficulty=difficulty,
                teacher_features=teacher_features,
                groups=groups,
                verified=verified,
                checked=checked,
                votes=votes,
            )
        fit_rows(self, rows, arguments)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.categorical = bool(self.encode)
        return tags

    @own_jax_settings()
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows whose label ``predict`` gives."""
        check_order({"X": X, "y": y, "sample_weight": sample_weight})
        return super().score(X, whole(y), whole(sample_weight))

    def label_issues(self) -> dict[str, NDArray[Any]]:
        """Return the rows whose labels are more likely wrong than right, worst first.

        The teacher judges if the strategy has one, and otherwise the fitted model.

        Returns:
            Arrays ``row`` (the position in ``X``), ``label``, ``suggested`` and
                ``score`` (the chance that the label is wrong).
        """
        issues = fitted_state(self).issues()
        if not len(issues["row"]):
            check_class_count(len(self.classes_))
        return {name: column.copy() for name, column in issues.items()}

    def save(self, path: str | PathLike[str]) -> None:
        """Write the classifier to one file of arrays and JSON, whole or not at all.

        Raises:
            TypeError: If an option cannot be stored; the message names it.
            NotFittedError: If an unfitted classifier would replace a fitted one.
        """
        files.write(path, snapshots.take(self.__dict__, to_file=True))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what ``save`` wrote. No code from the file is run.

        Raises:
            ValueError: If the file is damaged, foreign or of a newer format, or if it
                needs something that is not installed. The message says which.
        """
        classifier = cls(None)
        classifier.__dict__.update(files.read(path))
        return classifier

    def __getstate__(self) -> dict[str, Any]:
        state = snapshots.take(self.__dict__, to_file=False)
        return state | {"_sklearn_version": sklearn.base.__version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, ours = dict(state), sklearn.base.__version__
        if (theirs := state.pop("_sklearn_version", ours)) != ours:
            warning = InconsistentVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=ours,
                original_sklearn_version=theirs,
            )
            warnings.warn(warning, stacklevel=2)
        self.__dict__.update(snapshots.restore(state))


def fit_rows(
    classifier: CurriculumClassifier,
    rows: RowData,
    arguments: FitArguments,
    observers: Sequence[Callable[[int], None]] = (),
) -> Recipe:
    """Take the five steps of a fit, and return the recipe that it followed.

    Args:
        classifier: It gets the result.
        rows: The table, and all that has an entry for each of its rows.
        arguments: The rest of ``fit``'s.
        observers: For ``compare``. They are called at even intervals with the number
            of steps so far. The classifier can then predict, and do nothing else.
    """
    hooks, earlier = registry().manager.hook, classifier._fitted
    with classifier._working_on(rows.table):
        task = read(Options.of(classifier), rows, arguments, earlier)
        resumed = earlier if arguments.resume else None
        if resumed is not None and resumed.checkpoint is None:
            warn("The fit has finished, so there is nothing to resume.")
            return task.recipe
        X = task.data.X.array if task.is_sharded else task.data.X
        y = task.data.classes[task.data.y]
        hooks.lvq_curriculum_fit_start(classifier=classifier, X=X, y=y)

        if resumed is None:
            decisions = decide(task, audit(task))
        else:
            decisions = load_decisions(task, resumed)
        shows = [partial(_show, classifier, task, observer) for observer in observers]
        run = train(task, decisions, shows)
        classifier._fitted = finish(task, run)

        if run.interrupt is not None:
            raise run.interrupt
        run.notify_end(task)
        hooks.lvq_curriculum_fit_end(classifier=classifier)
    return run.decisions.recipe


def _show(
    classifier: CurriculumClassifier,
    task: Task,
    observer: Callable[[int], None],
    run: Run,
) -> None:
    classifier._fitted = cast(Fitted, predictor_so_far(task, run))
    observer(run.trainer.step)


def with_curriculum(
    model: Any, strategy: str | Strategy = "auto", **options: Any
) -> CurriculumClassifier:
    """Return a ``CurriculumClassifier`` that trains a copy of ``model``.

    ``model.with_curriculum(...)`` does the same. The options are checked by ``fit``.
    """
    adapt(model)
    return CurriculumClassifier(model, strategy, **options)
