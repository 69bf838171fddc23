"""An app's declared inputs. Dify drops any other in silence, so we refuse to send one."""

from typing import Any

from ...._util.errors import NoMeasurement
from ...._util.jsondata import as_text
from ...request import Request
from ...wire.values import correction_of, history_of, prompt_with_correction

_TEXT_TYPES = ("text-input", "paragraph", "select")


class InputForm:
    def __init__(self, form: list[dict[str, Any]], names: dict[str, str]) -> None:
        self._fields = {
            field["variable"]: field | {"type": kind}
            for item in form
            for kind, field in item.items()
        }
        self._names = names
        for ours, theirs in names.items():
            if theirs and theirs not in self._fields:
                raise self._undeclared(ours)

    def _name(self, ours: str) -> str:
        return self._names.get(ours, ours)

    def _undeclared(self, ours: str) -> NoMeasurement:
        return NoMeasurement(
            f"The Dify app declares no input {self._name(ours)!r}, and would drop it. It has: "
            f"{', '.join(self._fields) or '(none)'}.\nDeclare it in the app, or set "
            f'model.inputs.{ours} to one of those, or to "" to leave it out.',
            stops_run=True,
        )

    def fill(self, request: Request, *, chat: bool) -> dict[str, Any]:
        values = request.params | request.vars
        values |= {"currentConfig": request.current_config, "history": history_of(request) or None}
        if not chat and self._name("correction") in self._fields:
            values |= {"prompt": request.prompt, "correction": correction_of(request)}
        elif not chat:
            values["prompt"] = prompt_with_correction(request)
        inputs = {}
        for ours, value in values.items():
            if value is not None and (name := self._name(ours)):
                if name not in self._fields:
                    raise self._undeclared(ours)
                inputs[name] = self._typed(self._fields[name], value)
        for name, field in self._fields.items():
            if field.get("required") and name not in inputs and not field.get("default"):
                raise NoMeasurement(
                    f"The Dify app requires the input {name!r}. Give it in the case's vars, or "
                    "map a value to it in model.inputs."
                )
        return inputs

    def _typed(self, field: dict[str, Any], value: Any) -> Any:
        name, longest = field["variable"], field.get("max_length")
        if field["type"] in _TEXT_TYPES:
            value = as_text(value)
            if longest and len(value) > longest:
                raise NoMeasurement(
                    f"The Dify input {name!r} takes {longest} characters, and this case has "
                    f"{len(value)}. Raise its maximum length in the app."
                )
        elif field["type"] == "json_object" and not isinstance(value, dict):
            raise NoMeasurement(f"The Dify input {name!r} takes only objects. Make it a paragraph.")
        return value
