"""The tools that a suite offers, and the validation of calls to them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..._util.errors import InputError
from ..._util.files import ReadText, read_json, read_text, shown
from ..._util.formats import WrittenJson, validated
from ..._util.jsondata import brief
from ..answer import ParsedToolCall
from ..corrections import NO_OBJECT, RULE_VALUE_LIMIT, SCHEMA_RULES, Violation
from .plain import json_schema


class _Tool(WrittenJson):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    strict: bool | None = None


def _in_our_form(tool: object) -> object:
    """Converts a tool from OpenAI's or Anthropic's form, so that people can paste theirs."""
    if not isinstance(tool, dict):
        return tool
    if isinstance(tool.get("function"), dict):  # OpenAI wraps the tool.
        tool = tool["function"]
    converted = {}
    for key, value in tool.items():
        if key == "input_schema":  # This is Anthropic's name.
            converted["parameters"] = value
        elif key != "type":
            converted[key] = value
    return converted


class Tools:
    """The tools that one JSON file lists, each with the schema of its arguments."""

    def __init__(self, path: Path, read: ReadText = read_text) -> None:
        listed = read_json(path, read)
        if not isinstance(listed, list) or not listed:
            raise InputError(
                f"{shown(path)} must hold a list of {{name, description, parameters}}."
            )
        tools = [
            validated(_Tool, _in_our_form(tool), f"{shown(path)}: tool {number}")
            for number, tool in enumerate(listed, 1)
        ]
        self.offered = [tool.model_dump(exclude_none=True) for tool in tools]
        self.parameter_names = {
            one.name: list(one.parameters.get("properties", {})) for one in tools
        }
        self.schemas = {
            tool.name: json_schema(tool.parameters, path, f"{shown(path)}: {tool.name}")
            for tool in tools
        }
        if len(self.schemas) < len(tools):
            raise InputError(f"{shown(path)}: two tools have one name. Rename one.")

    def errors(self, calls: Sequence[ParsedToolCall]) -> list[Violation]:
        """Returns all that is wrong with a reply's tool calls, with paths under `$.toolCalls`."""
        errors = []
        for index, call in enumerate(calls):
            errors += self._call_errors(call["name"], call["arguments"], f"$.toolCalls[{index}]")
        return errors

    def _call_errors(self, name: str, arguments: object, call_path: str) -> list[Violation]:
        if name not in self.schemas:
            rule = SCHEMA_RULES["enum"].format(brief(list(self.schemas), RULE_VALUE_LIMIT))
            return [Violation("enum", rule, f"{call_path}.name", brief(name))]
        arguments_path = f"{call_path}.arguments"
        if not isinstance(arguments, dict):
            return [Violation("type", NO_OBJECT, arguments_path, brief(arguments))]
        errors = self.schemas[name].errors(arguments)
        return [one._replace(path=arguments_path + one.path.removeprefix("$")) for one in errors]
