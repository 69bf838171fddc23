"""A record, turned into a case."""

import json
from pathlib import Path
from typing import Any

from .._suite.file_values import literal
from .._suite.suite import Suite
from .._util.errors import InputError
from .._util.files import write_new_files
from .store.kept_record import KeptRecord

_SHORTEST_ID = 4  # a shorter one would match ordinary words and numbers


def _anonymous(value: Any, ids: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _anonymous(item, ids) for key, item in value.items()}
    if isinstance(value, list):
        return [_anonymous(item, ids) for item in value]
    for id in ids if isinstance(value, str) else ():
        value = value.replace(id, "anonymous")
    return value


def _checks(record: KeptRecord, suite: Suite) -> dict[str, Any]:
    def comparing(value: Any, negation: str = "") -> dict[str, Any]:
        kind = "equals" if isinstance(value, str) else "matches"
        return {"assert": [{"type": negation + kind, "value": literal(value)}]}

    if (wanted := record.wanted_config) is not None:
        expected = suite.preset.expectation(record.current_config, wanted) if suite.preset else None
        return {"expectedResult": expected} if expected else comparing(wanted)
    if record.user_action and record.generated_config is not None:
        return comparing(record.generated_config, "not-")
    return {"skip": "nobody said what the answer should be: add an expectation"}


def promoted_case(record: KeptRecord, suite: Suite) -> dict[str, Any]:
    if not (record.prompt or record.vars):
        raise InputError(f"the record {record.id} has no prompt, so it cannot be a case.")
    ids = [id for id in dict(record.context).values() if id and len(id) >= _SHORTEST_ID]
    texts = ("prompt", "vars", "history", "current_config", "generated_config", "final_config")
    record = record.model_copy(
        update={name: _anonymous(getattr(record, name), ids) for name in texts}
    )
    case = {
        "id": f"promoted-{record.id}",
        "category": record.category,
        "tags": [*record.tags, "promoted"],
        "prompt": literal(record.prompt),
        "currentConfig": literal(record.current_config),
        "vars": {name: literal(value) for name, value in record.vars.items()} or None,
        "history": [turn | {"content": literal(turn["content"])} for turn in record.history]
        or None,
    }
    return {key: value for key, value in case.items() if value is not None} | _checks(record, suite)


def write_promoted(record: KeptRecord, suite: Suite) -> Path:
    name, case = f"promoted/{record.id}.json", promoted_case(record, suite)
    write_new_files(suite.folder, {name: json.dumps(case, indent=2, ensure_ascii=False) + "\n"})
    return suite.folder / name
