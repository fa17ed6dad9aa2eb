"""What ``set_fit_request`` and its kin asked for, as plain values, and back."""

from sklearn.utils.metadata_routing import MetadataRequest

ATTRIBUTE = "_metadata_request"
"""Where scikit-learn keeps an estimator's requests, once one has been set."""

Requests = dict[str, dict[str, bool | str | None]]
"""By method and argument: whether it is wanted, or the alias under which it is."""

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
    by_method = {method: getattr(request, method).requests for method in _METHODS}
    return {method: dict(wanted) for method, wanted in by_method.items() if wanted}


def rebuild_requests(requests: Requests, owner: str) -> MetadataRequest:
    """Undo ``flatten_requests``. scikit-learn's messages name the ``owner``."""
    request = MetadataRequest(owner=owner)
    for method, wanted in requests.items():
        for argument, alias in wanted.items():
            getattr(request, method).add_request(param=argument, alias=alias)
    return request
