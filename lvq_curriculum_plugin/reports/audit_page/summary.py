"""An audit in words, for a reader who knows none of our terms."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...auditing.figures import AuditFigures
from ...auditing.posterior import MORE_LIKELY_THAN_NOT
from ...common.tables import with_reasons
from ..markup import suspect_table

_MOST_PAIRS = 3
_STANDS_OUT = 1.5
_LEAST_SHOWN = 0.001

_FEW_ORDINARY = 0.2
"""At least this share of the checks should lie in the better half of the ranking."""

_ENOUGH_VOTES = 10
_SUSPECTS = "look more likely wrong than right, and so are suspects"
_FACTS = "All of them are marked as known to be right, so the audit has tested none."
_NO_SKILL = (
    "No label could be judged: the columns predict the labels no better than the "
    "class sizes do. That does not show that the labels are right. Any number of them "
    "may be wrong."
)
_NO_LIMIT = "That is no upper limit: far more may be wrong."
_NO_ALL_CLEAR = "That does not show that the labels are right: many may be wrong."
_INVISIBLE = (
    "Mistakes that follow a pattern, such as a faulty rule or a habit, are invisible "
    "here, however common they are."
)
_UNUSUAL = (
    "An outcome that is true but unusual looks just like a mistake. So a disputed "
    "label may well be right."
)
_SHARED_MISTAKES = (
    "Mistakes that most raters share are invisible here, however common they are. So "
    "the raters may also be less accurate than they look."
)
_WAYS_ON = (
    "To learn how many labels are wrong, have someone check about 100 rows picked at "
    "random, and not only the suspects. to_review writes a sheet for that. If the "
    "labels are facts, such as recorded outcomes, say so with verified=True."
)
_MORE_ORDINARY = (
    "Few rows that look right were checked, so little is known of those, and more may "
    "be wrong than this range says. to_review picks rows of both kinds."
)
_WHEN_IT_HOLDS = (
    "The range includes mistakes that follow a pattern, and holds about nine times in "
    "ten. It assumes that the checker is right, and that the rows were picked at "
    "random or by to_review."
)


def sentences(audit: AuditFigures) -> list[str]:
    """Say what the columns suggest, which rows to check, and what is not known."""
    count = np.sum(~np.isnan(audit.probability))
    verified = np.sum(audit.verified & ~audit.checked)
    marked = f", {verified:,} of them verified" if verified else ""
    said = [f"Audit of {count:,} labels in {len(audit.classes)} classes{marked}."]
    if audit.left_out:
        said.append(f"These columns were not used: {with_reasons(audit.left_out)}.")
    if verified == count:
        return [*said, _FACTS]
    if audit.unaided_probability is not None:
        measured = _measured(audit, audit.unaided_probability)
        return [*said, *measured, *_confusions(audit), *_raters(audit)]
    if not audit.skilled:
        return [*said, _NO_SKILL, _WAYS_ON]
    found = [_disputes(audit), *_confusions(audit), *_raters(audit)]
    if audit.rater_figures is None and len(audit.disputed):
        found.append(_UNUSUAL)
    return [*said, *_unaided(audit), *found, _WAYS_ON]


def _unaided(audit: AuditFigures) -> list[str]:
    """Say what is visible without checks.

    The top of ``noise_range`` is not given, since a reader would take it for a limit.
    """
    has_votes = audit.rater_figures is not None
    source = "The votes and the columns" if has_votes else "The columns"
    if audit.noise_rate >= _LEAST_SHOWN:
        share = f"about {audit.noise_rate:.1%}"
        seen = f"{source} point to mistakes in {share} of the labels. {_NO_LIMIT}"
    else:
        seen = f"{source} point to hardly any mistakes. {_NO_ALL_CLEAR}"
    return [seen, _SHARED_MISTAKES if has_votes else _INVISIBLE]


def _measured(audit: AuditFigures, unaided: NDArray[Any]) -> list[str]:
    """Say what the checks found, what follows from it, and what they overturn."""
    checked, (low, high) = audit.checked, audit.noise_range
    wrong = checked & ~audit.verified
    said = [f"Someone has checked {checked.sum():,}, and found {wrong.sum():,} wrong."]
    if not audit.is_open.any():
        exact = f"if the checker is right, {audit.noise_rate:.1%} of all are wrong"
        return [*said, f"No label is left to check. So {exact}."]
    said.append(
        f"So about {audit.noise_rate:.1%} of all labels are wrong, probably between "
        f"{low:.1%} and {max(high, _LEAST_SHOWN):.1%}."
    )
    ordinary = np.mean(unaided[checked] <= np.nanmedian(unaided))
    said.append(_MORE_ORDINARY if ordinary < _FEW_ORDINARY else _WHEN_IT_HOLDS)
    before = np.nanmean(unaided)
    if not low <= before <= high:
        said.append(
            f"The checks overturn the estimate made without them: {before:.1%}."
        )
    was_suspect = unaided > MORE_LIKELY_THAN_NOT
    cleared = np.sum(checked & ~wrong & was_suspect)
    missed = np.sum(wrong & ~was_suspect)
    if cleared or missed:
        said.append(
            f"They overturn the verdict on {cleared + missed:,} of the checked labels: "
            f"{cleared:,} looked wrong and proved right, and {missed:,} the reverse."
        )
    return [*said, f"Other labels that {_SUSPECTS}: {len(open_suspects(audit)):,}."]


def _disputes(audit: AuditFigures) -> str:
    disputed, named = len(audit.disputed), len(audit.suspects)
    teacher = "A classifier that predicts each label from the other rows"
    if audit.rater_figures is not None:
        teacher += ", together with the votes,"
    if not disputed:
        return f"{teacher} disputes none, which does not show that they are right."
    if not named:
        return f"{teacher} disputes {disputed:,}. None of them stands out as a suspect."
    return f"{teacher} disputes {disputed:,}. Those that {_SUSPECTS}: {named:,}."


def _raters(audit: AuditFigures) -> list[str]:
    figures = audit.rater_figures
    if figures is None:
        return []
    accuracy = figures.accuracy[figures.votes >= _ENOUGH_VOTES]
    if len(accuracy) < 2:
        return []
    return [
        f"The {len(accuracy):,} raters with {_ENOUGH_VOTES} votes or more seem to be "
        f"right in {accuracy.min():.0%} to {accuracy.max():.0%} of them."
    ]


def mistakes(audit: AuditFigures) -> list[str | None]:
    """Return each rater's commonest mistake in words."""
    assert audit.rater_figures is not None
    names, figures = audit.classes.tolist(), audit.rater_figures
    pairs = zip(figures.true_class, figures.voted_class, strict=True)
    return [f"{names[k]!r} as {names[j]!r}" if k >= 0 else None for k, j in pairs]


def open_suspects(audit: AuditFigures) -> NDArray[Any]:
    """Return the suspects that nobody has checked."""
    suspects = audit.suspects
    return suspects[~audit.checked[suspects]]


def _confusions(audit: AuditFigures) -> list[str]:
    """Name the largest cells of the noise matrix that any suspect bears out."""
    names, rows = audit.classes.tolist(), audit.suspects
    code = {name: k for k, name in enumerate(names)}
    pairs = zip(
        audit.suggested[rows].tolist(), audit.labels[rows].tolist(), strict=True
    )
    cells = {(code[k], code[j]) for k, j in pairs if k in code and j in code}
    if not cells:
        return []
    matrix = audit.noise_matrix * (1 - np.eye(len(names)))
    usual = matrix.sum() / (matrix.size - len(names))
    if len(names) > 2 and matrix.max() < _STANDS_OUT * usual:
        return ["No two classes stand out as mistaken for each other."]
    largest = sorted(cells, key=lambda cell: (-matrix[cell], cell))[:_MOST_PAIRS]
    parts = (f"{matrix[k, j]:.1%} of {names[k]!r} as {names[j]!r}" for k, j in largest)
    return [f"These seem to be mislabelled most often: {'; '.join(parts)}."]


def worst_suspects(audit: AuditFigures, most: int) -> list[list[str]]:
    """Return the worst of the open suspects as text, headings first."""
    rows = open_suspects(audit)[:most]
    columns = audit.labels[rows], audit.suggested[rows], audit.probability[rows]
    return suspect_table(map(audit.row_name, rows), *columns)
