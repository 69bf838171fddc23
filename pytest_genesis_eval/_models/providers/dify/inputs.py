"""An app's declared inputs. Dify drops any other in silence, so we refuse to send one."""

from dataclasses import dataclass
from typing import Any

from ...._util.errors import NoMeasurement
from ...._util.jsondata import as_text
from ...call import ModelCall, correction_of, history_of, prompt_with_correction

_TEXT_KINDS = ("text-input", "paragraph", "select")


@dataclass(frozen=True)
class _Input:
    name: str
    kind: str
    needs_value: bool
    max_length: int | None

    def converted(self, value: Any) -> Any:
        """The value as this input takes it. One that Dify would refuse raises NoMeasurement."""
        if self.kind in _TEXT_KINDS:
            text = as_text(value)
            if self.max_length and len(text) > self.max_length:
                raise NoMeasurement(
                    f"The Dify input {self.name!r} takes {self.max_length} characters, and this "
                    f"case has {len(text)}. Raise its maximum length in the app."
                )
            return text
        if self.kind == "json_object" and not isinstance(value, dict):
            raise NoMeasurement(
                f"The Dify input {self.name!r} takes only objects. Make it a paragraph."
            )
        return value


class InputForm:
    """The inputs that an app declares, and which of our values goes into each."""

    def __init__(self, form: list[dict[str, Any]], app_names: dict[str, str]) -> None:
        self._inputs: dict[str, _Input] = {}
        for item in form:
            for kind, declared in item.items():
                name = declared["variable"]
                needs_value = bool(declared.get("required")) and not declared.get("default")
                self._inputs[name] = _Input(name, kind, needs_value, declared.get("max_length"))
        self._app_names = app_names
        for our_name, app_name in app_names.items():
            if app_name and app_name not in self._inputs:
                raise self._undeclared(our_name, stops_run=True)

    def _app_name(self, our_name: str) -> str:
        return self._app_names.get(our_name, our_name)

    def _undeclared(self, our_name: str, *, stops_run: bool) -> NoMeasurement:
        declared = ", ".join(self._inputs) or "(none)"
        message = (
            f"The Dify app declares no input {self._app_name(our_name)!r}, and would drop it. "
            f"It has: {declared}.\nDeclare it in the app, or set "
            f'model.inputs.{our_name} to one of those, or to "" to leave it out.'
        )
        if our_name == "history":
            message += " A chat app takes no earlier messages, but it remembers a case's `turns`."
        return NoMeasurement(message, stops_run=stops_run)

    def _our_values(self, call: ModelCall, params: dict[str, Any], is_chat: bool) -> dict[str, Any]:
        values = params | call.vars
        values["currentConfig"] = call.current_config
        values["history"] = history_of(call) or None
        if is_chat and call.turn > 1 and self._app_name("history") not in self._inputs:
            del values["history"]  # the app remembers the earlier turns
        if is_chat:
            return values  # a chat app gets the prompt as its query
        if self._app_name("correction") in self._inputs:
            values["prompt"] = call.prompt
            values["correction"] = correction_of(call)
        else:
            values["prompt"] = prompt_with_correction(call)
        return values

    def fill(self, call: ModelCall, params: dict[str, Any], *, is_chat: bool) -> dict[str, Any]:
        """The app's inputs for one call. A missing or undeclared one raises NoMeasurement."""
        filled = {}
        for our_name, value in self._our_values(call, params, is_chat).items():
            name = self._app_name(our_name)
            if value is None or not name:
                continue
            if name not in self._inputs:
                # The next case may well have no history, no config and other vars.
                is_in_every_case = our_name == "prompt" or our_name in params
                raise self._undeclared(our_name, stops_run=is_in_every_case)
            filled[name] = self._inputs[name].converted(value)
        for name, declared in self._inputs.items():
            if declared.needs_value and name not in filled:
                raise NoMeasurement(
                    f"The Dify app requires the input {name!r}. Give it in the case's vars, or "
                    "map a value to it in model.inputs."
                )
        return filled
