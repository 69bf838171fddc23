"""Turns a production record into a test case."""

import json
from pathlib import Path
from typing import Any

from .._suite.file_values import literal
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.files import write_new_files
from .._util.jsondata import map_strings
from .store.kept_record import KeptRecord

_SHORTEST_ID = 4  # a shorter one would match ordinary words and numbers
_FIELDS_WITH_TEXT = (
    "prompt",
    "vars",
    "history",
    "current_config",
    "generated_config",
    "final_config",
)


def write_promoted(record: KeptRecord, suite: Suite) -> Path:
    """Writes the record as a new case file in the suite, and gives the file's path."""
    name = f"promoted/{record.id}.json"
    text = json.dumps(promoted_case(record, suite), indent=2, ensure_ascii=False) + "\n"
    write_new_files(suite.folder, {name: text})
    return suite.folder / name


def promoted_case(record: KeptRecord, suite: Suite) -> dict[str, Any]:
    """Gives the JSON of a case that repeats the request, and expects what its user wanted."""
    if not (record.prompt or record.vars):
        raise InputError(f"the record {record.id} has no prompt, so it cannot be a case.")
    record = _anonymous(record)

    # `literal` keeps a user's text from being read as the name of a file.
    variables = {name: literal(value) for name, value in record.vars.items()}
    history = [turn | {"content": literal(turn["content"])} for turn in record.history]
    fields = {
        "id": f"promoted-{record.id}",
        "category": record.category,
        "tags": [*record.tags, "promoted"],
        "prompt": literal(record.prompt),
        "currentConfig": literal(record.current_config),
        "vars": variables or None,
        "history": history or None,
    }
    case = {key: value for key, value in fields.items() if value is not None}
    return case | _expectation(record, suite)


def _anonymous(record: KeptRecord) -> KeptRecord:
    """Copies the record, with the ids of its user, session and conversation out of its texts."""
    context_ids = dict(record.context).values()
    to_hide = [one for one in context_ids if one and len(one) >= _SHORTEST_ID]

    def without_ids(text: str) -> str:
        for hidden in to_hide:
            text = text.replace(hidden, "anonymous")
        return text

    cleaned = {name: map_strings(getattr(record, name), without_ids) for name in _FIELDS_WITH_TEXT}
    return record.model_copy(update=cleaned)


def _expectation(record: KeptRecord, suite: Suite) -> dict[str, Any]:
    """Gives the keys of the case that say what its answer should be."""
    wanted = record.wanted_config
    if wanted is not None:
        if suite.preset:
            expected = suite.preset.expectation(record.current_config, wanted)
            if expected:
                return {"expectedResult": expected}
        return {"assert": [_assertion(wanted, negated=False)]}

    if record.user_action and record.generated_config is not None:
        # All that is known is that the user did not take this draft.
        return {"assert": [_assertion(record.generated_config, negated=True)]}
    return {"skip": "nobody said what the answer should be: add an expectation"}


def _assertion(answer: Any, *, negated: bool) -> dict[str, Any]:
    """Writes an assertion that the model gives this answer, or, if negated, any other."""
    kind = "equals" if isinstance(answer, str) else "matches"
    if negated:
        kind = f"not-{kind}"
    return {"type": kind, "value": literal(answer)}
