"""Says what it means when a run of a Dify app gives no answer."""

import re
from typing import Any

from ...._util.errors import NoMeasurement
from ...faults import Rejected, TransientFault
from ...wire.responses import excerpt

# Dify passes a model's error on as text only, in its own words or in those of the model's service.
_SPENT_QUOTA = re.compile(r"insufficient_quota|execution quota|upgrade your plan", re.IGNORECASE)
_RATE_LIMIT = re.compile(
    r"rate ?limit|rate_limit_e|too many requests|resource_exhausted|(status|code)\W{1,4}429\b",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"(server|service) ?unavailable|connection ?error|overloaded_error"
    r"|(status|code)\W{1,4}(500|502|503|504|529)\b",
    re.IGNORECASE,
)
QUOTA_REMEDY = "A quota is used up. Raise it in Dify, or with the provider of the app's model."


def inner_fault(error: str, message: str) -> NoMeasurement | None:
    """Returns the fault, with this message, if an error's text tells of a limit or an outage."""
    if _SPENT_QUOTA.search(error):
        return NoMeasurement(f"{message}\n{QUOTA_REMEDY}", stops_run=True)
    if _RATE_LIMIT.search(error):
        return TransientFault(message, "throttled")
    if _OUTAGE.search(error):
        return TransientFault(message)
    return None


def check_status(run: Any) -> None:
    """Raises unless the run succeeded. After `partial-succeeded` the output is only a fallback."""
    status = run["status"]
    if status == "succeeded":
        return
    if status == "paused":
        raise NoMeasurement(
            "The Dify run is 'paused': it waits for a person. "
            "Test a version of the app without the Human Input node, or skip this case."
        )
    error = str(run.get("error") or "no reason given")
    message = f"The Dify run ended as {status!r}: {excerpt(error)}"
    advice = "See the app's log in Dify."
    if status == "failed":
        raise inner_fault(error, message) or Rejected(f"{message}\n{advice}")
    raise NoMeasurement(f"{message}\n{advice}")
