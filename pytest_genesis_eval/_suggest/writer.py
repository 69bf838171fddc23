"""Asks a model for cases that put one instruction to the test, and reads what it writes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from .._checks.reasoning import without_reasoning
from .._models.caller import Model
from .._models.providers import create_provider
from .._suite.suite import Suite
from .._util.jsondata import dump, parse_at, strings_in

Written = dict[str, Any]
"""This is a case as a case file has it."""

CASES_A_REQUEST = 4
INPUTS = ("prompt", "vars", "currentConfig")
JUDGED = "llm-rubric"
BLANK_CHECK = {"type": "contains", "value": "..."}

# A model's case must run no code and read no file, so only these keys and checks are taken.
_KEYS_OF_A_CHECK = ("type", "value", "path", "min", "max", "unit", "arguments")
_PLAIN_CHECKS = {
    "equals": 'the answer is "value". With a "path" such as "$.name", that part of its JSON is',
    "contains": 'the answer holds the text "value"',
    "icontains": "the same in any letter case",
    "starts-with": 'the answer starts with "value"',
    "regex": 'the Python pattern in "value" is found',
    "length": 'the answer has from "min" to "max" of the "unit", "words" or "characters"',
    "is-json": "the whole answer is JSON",
    "tool-called": 'the tool named in "value" is called',
}
# These are set for the answers under test, and would cut off or reshape a list of cases.
_PARAMS_OF_AN_ANSWER = re.compile(r"max\w*tokens|response_format|stop\w*|temperature|tool_choice")
_START_OF_A_CASE = re.compile(rf'\{{\s*"({"|".join(INPUTS)}|assert|id|description)"')
_LONGEST_EXAMPLE = 2000
_EXAMPLES_SHOWN = 3


def writer_of(suite: Suite) -> Model | None:
    """Returns `[optimizer]`, else `[judge]`, else `[model]` unless that is an application."""
    settings = suite.settings.optimizer
    if settings is None:
        own = (
            None if suite.is_application or suite.model.provider.is_absent else suite.settings.model
        )
        if (lent := suite.settings.judge or own) is None:
            return None
        params = {n: one for n, one in lent.params.items() if not _PARAMS_OF_AN_ANSWER.fullmatch(n)}
        settings = lent.model_copy(update={"params": params})
    provider = create_provider(settings, (suite.folder, suite.root))
    return Model(provider, provider.identity())


def request_for(
    suite: Suite, prompt: str, instruction: str, examples: Sequence[Written], hints: Sequence[str]
) -> str:
    """Writes what the writer is asked. The `examples` show which inputs a case takes."""
    checks = dict(_PLAIN_CHECKS)
    if suite.settings.judge:
        checks[JUDGED] = 'a judge finds "value" true of the answer. Use it only if no other fits'
    shown = [line for line in map(dump, examples) if len(line) <= _LONGEST_EXAMPLE]
    lines = [
        f"A model is given this prompt:\n\n<prompt>\n{prompt.strip()}\n</prompt>\n",
        "A test case has an input, and checks of the right answer. The types of check are:",
        *(f"- {name}: {meaning}" for name, meaning in checks.items()),
        'Put "not-" before a type to demand the opposite.\n',
    ]
    if suite.tools:
        lines.append(f"The model has these tools: {dump(suite.tools.offered)}\n")
    lines += ["Cases look like this:", *(shown[:_EXAMPLES_SHOWN] or [dump(_blank_case(suite))]), ""]
    lines += [
        *hints,
        f"Write test cases for this one instruction of the prompt:\n\n{instruction.strip()}\n",
        "Each needs a new, realistic input on which the instruction matters, so that a model "
        "passes if it was told the instruction, and fails if it was not. Copy no case from above.",
        f"Reply with only {CASES_A_REQUEST} cases, each as JSON on a line of its own.",
    ]
    return "\n".join(lines)


def _blank_case(suite: Suite) -> Written:
    names = suite.prompts.variables - {"prompt", "vars", "schema", "currentConfig"}
    case: Written = {"prompt": "..."}
    if suite.settings.prompt.user and "prompt" not in suite.prompts.variables:
        case = {}
    if names:
        case["vars"] = dict.fromkeys(sorted(names), "...")
    if "currentConfig" in suite.prompts.variables:
        case["currentConfig"] = {}
    return case | {"assert": [BLANK_CHECK]}


def cases_in(reply: str) -> list[Written]:
    """Returns the whole cases in a reply, those with plain checks first. It may be cut off."""
    cases = [
        case for written in _objects_in(without_reasoning(reply)) for case in _versions(written)
    ]
    return sorted(cases, key=is_judged)


def is_judged(case: Written) -> bool:
    """Says whether a case needs a judge."""
    return any(check["type"].endswith(JUDGED) for check in case["assert"])


def _objects_in(text: str) -> Iterator[Written]:
    end = 0
    for start in _START_OF_A_CASE.finditer(text):
        if start.start() >= end:
            with suppress(ValueError):
                found, end = parse_at(text, start.start())
                yield found


def _versions(written: Written) -> Iterator[Written]:
    """Yields a case with only its plain checks, and then with any judged ones too."""
    inputs = {key: written[key] for key in INPUTS if written.get(key)}
    listed = written.get("assert")
    checks = [
        {key: check[key] for key in _KEYS_OF_A_CHECK if key in check}
        for check in (listed if isinstance(listed, list) else [listed])
        if isinstance(check, dict)
        and str(check.get("type")).removeprefix("not-") in (*_PLAIN_CHECKS, JUDGED)
    ]
    texts = strings_in([inputs, checks])
    if not inputs or any(text.lstrip("\\").startswith("file://") for text in texts):
        return
    plain = [check for check in checks if not check["type"].endswith(JUDGED)]
    if plain:
        yield inputs | {"assert": plain}
    if checks != plain:
        yield inputs | {"assert": checks}
