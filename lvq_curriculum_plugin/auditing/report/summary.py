"""An audit in words."""

import numpy as np

from ..figures import AuditFigures

_WIDE, _SLIGHT = 0.1, 0.02
_MOST_PAIRS = 3


def sentences(audit: AuditFigures) -> list[str]:
    """Say how many labels are wrong, how sure that is, and which way they run."""
    count, checked = np.sum(~np.isnan(audit.probability)), audit.verified.sum()
    marked = f", {checked:,} of them verified" if checked else ""
    said = [f"Audit of {count:,} labels in {len(audit.classes)} classes{marked}."]
    if not audit.skilled:
        return [
            *said,
            "No label could be checked: the teacher predicts them no better than the "
            "class sizes do, so noise cannot be told from overlap. That does not show "
            "that the labels are right.",
        ]
    (low, high), named = audit.noise_range, audit.suspects
    said.append(
        f"About {audit.noise_rate:.1%} are wrong (from {low:.1%} to {high:.1%})."
    )
    if high - low > _WIDE or (high > _SLIGHT and low < high / 5):
        said.append(
            "Here noise cannot be told from overlap between the classes: either would "
            "explain the labels. Go by the range, and verify some rows to narrow it."
        )
    if len(named):
        said.append(
            f"More likely wrong than right: {len(named):,}, of which about "
            f"{audit.probability[named].sum():,.0f} should prove wrong."
        )
    else:
        said.append("No single label is more likely wrong than right.")
    if disputed := np.sum(
        (audit.difficulty > 0) & (audit.probability <= 0.5) & ~audit.verified
    ):
        said.append(
            f"The teacher disputes {disputed:,} {'more' if len(named) else 'labels'}, "
            "for which overlap is the likelier cause."
        )
    return said + _confusions(audit)


def _confusions(audit: AuditFigures) -> list[str]:
    """Name the largest cells of the noise matrix that any suspect bears out."""
    names, rows = audit.classes.tolist(), audit.suspects
    pairs = set(
        zip(audit.suggested[rows].tolist(), audit.labels[rows].tolist(), strict=True)
    )
    matrix = audit.noise_matrix * (1 - np.eye(len(names)))
    cells = zip(*np.unravel_index(np.argsort(-matrix, None), matrix.shape), strict=True)
    found = [(k, j) for k, j in cells if (names[k], names[j]) in pairs][:_MOST_PAIRS]
    if not found:
        return []
    if len(names) > 2 and matrix.max() < 1.5 * matrix.sum() / (
        matrix.size - len(names)
    ):
        return ["No two classes stand out as mistaken for each other."]
    parts = (f"{matrix[k, j]:.1%} of {names[k]!r} as {names[j]!r}" for k, j in found)
    return [f"Most often mislabelled: {'; '.join(parts)}."]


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
    return f"{probability:.0%}" if probability < 0.99 else "over 99%"
