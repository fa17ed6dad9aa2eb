"""What ``set_fit_request`` and its kin asked for, as plain values, and back."""

from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

ATTRIBUTE = "_metadata_request"
"""Where scikit-learn keeps an estimator's requests, once one has been set."""

Requests = dict[str, dict[str, bool | str | None]]
"""By method and argument: whether it is wanted, or the alias under which it is.

None stands for an argument of which the user has said nothing.
"""

_ERROR_IF_PASSED = "error if passed"
"""Stands for a None that the user chose. No alias has spaces."""

_METHODS = (
    "fit",
    "partial_fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "split",
    "transform",
    "inverse_transform",
)


def flatten_requests(request: MetadataRequest) -> Requests:
    """Return the requests of each method that has any."""
    by_method = {method: _plain(getattr(request, method)) for method in _METHODS}
    return {method: wanted for method, wanted in by_method.items() if wanted}


def _plain(of_method: Any) -> dict[str, bool | str | None]:
    # From 1.10, scikit-learn notes the user's choices, and may request the rest itself.
    chosen = getattr(of_method, "_explicit_requests", ())
    return {
        argument: _ERROR_IF_PASSED if alias is None and argument in chosen else alias
        for argument, alias in of_method.requests.items()
    }


def rebuild_requests(requests: Requests, owner: str) -> MetadataRequest:
    """Undo ``flatten_requests``. scikit-learn's messages name the ``owner``."""
    request = MetadataRequest(owner=owner)
    for method, wanted in requests.items():
        of_method = getattr(request, method)
        for argument, alias in wanted.items():
            if alias is None:
                of_method.requests[argument] = None
            else:
                chosen = None if alias == _ERROR_IF_PASSED else alias
                of_method.add_request(param=argument, alias=chosen)
    return request
