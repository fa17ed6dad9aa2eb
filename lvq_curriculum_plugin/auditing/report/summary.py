"""An audit in words, for a reader who knows none of our terms."""

import numpy as np

from ..figures import AuditFigures

_MOST_PAIRS, _STANDS_OUT = 3, 1.5
_LEAST_SHOWN, _MOST_SHOWN = 0.001, 0.99

_NO_SKILL = (
    "No label could be checked: the columns predict the labels no better than the "
    "class sizes do. That does not show that the labels are right."
)
_INVISIBLE = (
    "Mistakes that follow a pattern, such as a faulty rule or a habit, are invisible "
    "here. So more labels may be wrong, however few are named."
)
_UNUSUAL = (
    "An outcome that is true but unusual looks just like a mistake. So fewer may be "
    "wrong, or none. Only checking some rows can settle it."
)


def sentences(audit: AuditFigures) -> list[str]:
    """Say what the columns suggest, which rows to check, and what is not known."""
    count, checked = np.sum(~np.isnan(audit.probability)), audit.verified.sum()
    marked = f", {checked:,} of them verified" if checked else ""
    said = [f"Audit of {count:,} labels in {len(audit.classes)} classes{marked}."]
    if not audit.skilled:
        return [*said, _NO_SKILL]
    rate, disputed = audit.noise_rate, len(audit.disputed)
    estimate = f"about {rate:.1%}" if rate >= _LEAST_SHOWN else "few"
    highest = max(audit.noise_range[1], disputed / count, _LEAST_SHOWN)
    said.append(
        f"The columns suggest that {estimate} of the labels are wrong, and leave room "
        f"for {highest:.1%}."
    )
    return [*said, _disputes(audit), *_confusions(audit), _INVISIBLE, _UNUSUAL]


def _disputes(audit: AuditFigures) -> str:
    disputed, named = len(audit.disputed), len(audit.suspects)
    teacher = "A classifier that predicts each label from the other rows"
    if not disputed:
        return f"{teacher} disputes none, which does not show that they are right."
    if not named:
        return f"{teacher} disputes {disputed:,}. None of them stands out as a suspect."
    return (
        f"{teacher} disputes {disputed:,}. The suspects, which look more likely wrong "
        f"than right, number {named:,}."
    )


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


def suspect_table(audit: AuditFigures, most: int) -> list[list[str]]:
    """Return the worst suspects as text, headings first."""
    return [["Row", "Label", "Suggested", "Wrong"]] + [
        [
            audit.row_name(row),
            str(audit.labels[row]),
            str(audit.suggested[row]),
            chance(audit.probability[row]),
        ]
        for row in audit.suspects[:most]
    ]


def chance(probability: float) -> str:
    """No audit is certain of a label."""
    return f"{probability:.0%}" if probability < _MOST_SHOWN else "over 99%"
