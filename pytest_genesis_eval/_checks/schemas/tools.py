"""The tools that a suite offers, and the validation of calls to them."""

from pathlib import Path
from typing import Any

from ..._util.errors import InputError
from ..._util.files import read_json, shown
from ..._util.formats import WrittenJson, validated
from ..._util.jsondata import brief
from ..results import AnswerError
from .errors import answer_error
from .json_schema import JsonSchema


class _Tool(WrittenJson):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    strict: bool | None = None


def _in_our_form(tool: Any) -> Any:
    """OpenAI's and Anthropic's own forms are taken too, so that people can paste theirs."""
    if not isinstance(tool, dict):
        return tool
    tool = tool["function"] if isinstance(tool.get("function"), dict) else tool
    return {"parameters" if k == "input_schema" else k: v for k, v in tool.items() if k != "type"}


class Tools:
    def __init__(self, path: Path) -> None:
        listed = read_json(path)
        if not isinstance(listed, list) or not listed:
            raise InputError(
                f"{shown(path)} must hold a list of {{name, description, parameters}}."
            )
        tools = [
            validated(_Tool, _in_our_form(tool), f"{shown(path)}: tool {number}")
            for number, tool in enumerate(listed, 1)
        ]
        self.offered = [tool.model_dump(exclude_none=True) for tool in tools]
        self.schemas = {
            tool.name: JsonSchema(tool.parameters, path, f"{shown(path)}: {tool.name}")
            for tool in tools
        }
        if len(self.schemas) < len(tools):
            raise InputError(f"{shown(path)}: two tools have one name. Rename one.")

    def errors(self, calls: list[dict[str, Any]]) -> list[AnswerError]:
        errors = []
        for index, call in enumerate(calls):
            place, arguments = f"$.toolCalls[{index}]", call["arguments"]
            if (schema := self.schemas.get(call["name"])) is None:
                rule = f"must be one of {brief(list(self.schemas), 400)}"
                errors.append(answer_error("enum", rule, f"{place}.name", brief(call["name"])))
            elif not isinstance(arguments, dict):
                rule = "must be a JSON object"
                errors.append(answer_error("type", rule, f"{place}.arguments", brief(arguments)))
            else:
                errors += [
                    error.model_copy(update={"path": f"{place}.arguments{error.path[1:]}"})
                    for error in schema.errors(arguments)
                ]
        return errors
