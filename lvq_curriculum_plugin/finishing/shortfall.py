"""Say so if a fitted model is too simple for what its teacher has learned."""

import numpy as np

from ..common.outliers import spaced
from ..planning.planner import Planned

_LEAST_SHORTFALL, _STANDARD_ERRORS = 0.03, 2


def note_on_shortfall(planned: Planned) -> dict[str, str]:
    """Compare the model on its own training rows with the teacher on unseen ones.

    That favours the model, so a shortfall is at least as large on new rows.
    """
    plan, inputs, chosen = (
        planned.plan,
        planned.inputs,
        planned.decisions["teacher_says"],
    )
    if chosen is None or not plan.recipe.audits or planned.decisions["size"]:
        return {}
    rows = spaced(np.arange(len(inputs.y)))
    y = plan.adapter.merge_labels(inputs.y)
    ours = plan.adapter.predict(plan.X[rows]) == y[rows]
    theirs = np.unique(y)[chosen[rows]] == y[rows]
    weight = planned.decisions["class_factors"][inputs.y[rows]]
    weight = weight * (1 if inputs.weight is None else inputs.weight[rows])
    share, lost = weight / weight.sum(), theirs.astype(float) - ours
    error = np.linalg.norm(share * (lost - share @ lost))
    if share @ lost < max(_LEAST_SHORTFALL, _STANDARD_ERRORS * error):
        return {}
    remedy = "prototypes='auto'" if plan.settings.resizable else "a larger model"
    return {
        "prototypes": f"as given, and well short of the teacher: the model agrees with "
        f"{share @ ours:.0%} of its training labels, and the teacher, which did not "
        f"see them, with {share @ theirs:.0%}. Try {remedy}, or more steps"
    }
