"""No model of the suite's own, as in a suite that has only test functions."""

from typing import Any

from ..._util.errors import NoMeasurement
from ..call import ModelCall, Reply
from ..provider import Provider
from ..settings import WithRecordingId


class NoModelSettings(WithRecordingId):
    """The keys that shape the recordings of test functions."""

    @property
    def label(self) -> str:
        """Reports say that the suite ran on this."""
        return "test functions"


class NoModel(Provider):
    """This provider has no model. A suite gets it when it leaves `[model]` out."""

    settings_type = NoModelSettings
    is_absent = True

    def identity(self) -> dict[str, Any]:
        """Nothing shapes its answers, since it gives none."""
        return {}

    async def complete(self, call: ModelCall) -> Reply:
        """Refuses the call."""
        raise NoMeasurement("The suite has no model. Add a [model] table.", stops_run=True)


PROVIDER = NoModel
