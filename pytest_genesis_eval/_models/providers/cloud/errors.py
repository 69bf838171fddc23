"""Sorts what Pydantic AI and the SDKs raise by what may cure it."""

from pydantic_ai import exceptions as ai

from ...._util.errors import NoMeasurement
from ...faults import Rejected, TransientFault
from ...wire.responses import excerpt, may_pass_later

_CHECK_CREDENTIALS = "Check the service's credentials, and that they may use this model."
_REMEDY_BY_LASTING_ERROR = {
    ai.ModelQuotaExceededError: "The account's quota is used up. Raise it, then run again.",
    ai.ModelAuthenticationError: _CHECK_CREDENTIALS,
    ai.ModelNotFoundError: "Check model.name, and the region.",
}
_PASSING_ERRORS = (ai.ModelUnavailableError, ai.ModelServerError, ai.ModelEmptyResponseError)


def fault_of(error: Exception, model: str) -> NoMeasurement:
    """Returns the fault for a failed request: it stops the run, is repeated, or fails one case."""
    message = f"{model}: {excerpt(error) or type(error).__name__}"
    for kind, remedy in _REMEDY_BY_LASTING_ERROR.items():
        if isinstance(error, kind):
            return NoMeasurement(f"{message}\n{remedy}", stops_run=True)
    if isinstance(error, ai.ModelRateLimitError):
        return TransientFault(message, "throttled", error.retry_after)
    if isinstance(error, ai.ModelConnectionError):
        return TransientFault(message, "unreachable" if error.phase == "connect" else "other")
    if isinstance(error, _PASSING_ERRORS):
        return TransientFault(message, "other", error.retry_after)
    if isinstance(error, ai.ModelHTTPError) and may_pass_later(error.status_code):
        return TransientFault(message, "other", error.retry_after)
    return Rejected(f"{message}\nCheck the case's input, the [model] table and the credentials.")
