"""A classifier's ``Fitted`` as the plain values that the schema lists, and back."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ..auditing.audit import Audit
from ..auditing.neighbours import SuspectNeighbours
from ..auditing.votes.raters import RaterFigures
from ..encoding.encoder import Encoder
from ..fitting.fitted import Fitted, Provenance
from ..fitting.resuming import Checkpoint, Identity, Preset, TeacherView
from ..inputs.drift import ColumnProfile
from ..inputs.model_columns import ModelColumns
from ..likelihood.fitted_model import FittedModel
from ..likelihood.splines import Scales
from ..predicting.calibration import Calibration
from ..predicting.explaining import RowSummary
from ..predicting.overlap import RowSketch
from ..predicting.referral import Referral
from ..strategies.ranking import Ranking
from . import schema
from .indexes import flatten_index, plain_name, rebuild_index

Plain = dict[str, Any]
Record = TypeVar("Record")

_AS_THEY_ARE = (
    "classes",
    "history",
    "labels",
    "difficulty",
    "sample_weights",
    "entry_step",
    "notes",
    "stop_reason",
    "row_history",
    "weighting_state",
)


def flatten(fitted: Fitted, to_file: bool) -> Plain:
    """Return the values under the schema's attributes, with any deferred work done."""
    model, columns, summary = fitted.model, fitted.columns, fitted.summary()
    encoder = audit = checkpoint = None
    if columns.encoder is not None:
        plain = columns.encoder.to_plain()
        encoder = [schema.convert(schema.COLUMN, c, to_keys=True) for c in plain]
    if fitted.audit is not None:
        audit = _flatten_audit(fitted.audit, to_file)
    if fitted.checkpoint is not None:
        checkpoint = vars(fitted.checkpoint) | {
            "preset": _fields(fitted.checkpoint.preset),
            "ranking": vars(fitted.checkpoint.ranking),
            "teacher": _fields(fitted.checkpoint.teacher),
        }
    return {name: getattr(fitted, name) for name in _AS_THEY_ARE} | {
        "estimator_": model.estimator,
        "head": {
            "scales": _fields(model.scales),
            "cases": model.cases,
            "has_offsets": model.has_offsets,
            "inverse_temperature": model.inverse_temperature,
        },
        "n_columns": columns.count,
        "column_names": columns.names,
        "encoder": encoder,
        "is_chosen": columns.is_chosen,
        "calibration": _fields(fitted.calibration()),
        "summary": summary._asdict()
        | {
            "nearest_index": flatten_index(summary.nearest_index, to_file),
            "sketch": _fields(summary.sketch),
        },
        "profile": _fields(fitted.profile),
        "referral": _fields(fitted.referral),
        "issues": fitted.issues(),
        "identity": _fields(fitted.identity),
        "provenance": _fields(fitted.provenance),
        "audit": audit,
        "checkpoint": checkpoint,
    }


def rebuild(stored: Plain) -> Fitted:
    """Undo ``flatten``. What is optional may be absent."""
    head, summary = stored.get("head") or {}, stored.get("summary") or {}
    head = head | {"scales": _record(Scales, head.get("scales"))}
    summary = summary | {
        "nearest_index": rebuild_index(summary.get("nearest_index")),
        "sketch": _record(RowSketch, summary.get("sketch")),
    }
    calibration = _record(Calibration, stored.get("calibration"))
    row_summary, encoder = RowSummary(**summary), None
    if columns := stored.get("encoder"):
        plain = (schema.convert(schema.COLUMN, c, to_keys=False) for c in columns)
        encoder = Encoder.from_plain(plain)
    return Fitted(
        **{name: stored[name] for name in _AS_THEY_ARE if name in stored},
        model=FittedModel(stored["estimator_"], **head),
        columns=ModelColumns(
            stored["n_columns"],
            stored.get("column_names"),
            encoder,
            stored.get("is_chosen"),
        ),
        calibration=lambda: calibration,
        summary=lambda: row_summary,
        profile=_record(ColumnProfile, stored.get("profile")),
        referral=_record(Referral, stored.get("referral")),
        issues=stored["issues"].copy,
        identity=Identity(**stored["identity"]),
        provenance=_record(Provenance, stored.get("provenance")),
        audit=_record(_rebuild_audit, stored.get("audit")),
        checkpoint=_record(_rebuild_checkpoint, stored.get("checkpoint")),
    )


def _fields(record: "NamedTuple | None") -> Plain | None:
    return None if record is None else record._asdict()


def _record(make: Callable[..., Record], fields: Plain | None) -> Record | None:
    return None if fields is None else make(**fields)


def _rebuild_checkpoint(
    preset: Plain, ranking: Plain, teacher: Plain, **rest: Any
) -> Checkpoint:
    return Checkpoint(
        preset=Preset(**preset),
        ranking=Ranking(**ranking),
        teacher=TeacherView(**teacher),
        **rest,
    )


def _flatten_audit(audit: Audit, to_file: bool) -> Plain:
    """Leave out the suspects' values: a model that is passed on must not carry rows."""
    exhibit, raters = _fields(audit.exhibit), audit.rater_names
    if exhibit is not None:
        del exhibit["values"]
    return vars(audit) | {
        "index": flatten_index(audit.index, to_file),
        "exhibit": exhibit,
        "rater_names": None if raters is None else list(map(plain_name, raters)),
        "rater_figures": _fields(audit.rater_figures),
    }


def _rebuild_audit(**stored: Any) -> Audit:
    parts: Plain = {
        "rater_figures": _record(RaterFigures, stored.get("rater_figures")),
        "index": rebuild_index(stored["index"]),
        "exhibit": _record(SuspectNeighbours, stored["exhibit"]),
    }
    return Audit(**stored | parts)
