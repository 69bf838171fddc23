"""Which field of a case each of a spreadsheet's columns is."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from ..._util.errors import InputError, suggest
from ..._util.jsondata import parse
from ..case import Case
from .promptfoo_cells import apply_special, is_special, split_list

_FIELDS = [field.alias or name for name, field in Case.model_fields.items()]
_JSON = {"currentConfig", "vars", "history", "assert", "thresholds", "expectedResult"}
_JSON |= {"properties", "changes"}
_LISTS = {"tags", "attachments", "components", "removed", "modified", "order", "only"}
_ANSWERS = ("expected", "expectedoutput", "expectedanswer", "ideal")
_CHECKS = ("assert", "assertions", "expectedresult", "currentconfig")


def _plain(name: str) -> str:
    return re.sub(r"(?<=[^\W_])[\s_-]+", "", name.strip().casefold())


def _value(parts: list[str], cell: str, is_json: bool) -> Any:
    is_data = parts[0] == "vars" or parts[1:2] == ["properties"]
    name = parts[-1] if len(parts) == 1 + (parts[0] != "vars") or not is_data else ""
    text = cell.strip()
    if text.startswith("file://") and not is_json:
        return [text.removeprefix("file://")] if name == "attachments" else text
    if is_json or name in _JSON or (name in {*_LISTS, "schema"} and text.startswith(("[", "{"))):
        return parse(text)
    return split_list(text) if name in _LISTS else cell if name == "prompt" else text


class Columns:
    def __init__(
        self,
        mapped: dict[str, str],
        variables: Collection[str],
        *,
        fields: bool = True,
        all_read: bool = False,
    ) -> None:
        """`variables` are the vars that the suite uses, so that `Label` can be `label`.

        `all_read` says that the user's code may read any var.
        """
        self._known = {_plain(name): f"vars.{name}" for name in variables}
        self._known |= {_plain(name): name for name in _FIELDS if fields}
        self._known |= {_plain(header): field for header, field in mapped.items()}
        for header, field in mapped.items():
            if field and (top := re.split("[.:]", field)[0]) not in _FIELDS:
                raise InputError(
                    f"columns.{header}: a case has no {top!r}. For a var, write vars.{top}. "
                    + suggest(top, _FIELDS)
                )
        self._fields = fields
        self._answers = () if all_read or not fields else _ANSWERS

    def is_known(self, header: str) -> bool:
        dotted = self._fields and header.partition(".")[0] in _FIELDS
        return dotted or is_special(header) or _plain(header) in self._known

    def field_of(self, header: str) -> str:
        """Raises ValueError for a header that looks like a check and would be a silent var."""
        if self.is_known(header):
            return self._known.get(_plain(header), header)
        near = self._fields and get_close_matches(
            _plain(header).partition(".")[0], _CHECKS, cutoff=0.85
        )
        if near or _plain(header) in self._answers or header.startswith(("__", "_expected")):
            raise ValueError(
                f"the column {header!r} would check nothing. Use it in the suite's [[assert]], "
                "correct its name (`__expected` is the text to equal), or map it in "
                '[columns] to a field, to "vars.NAME" or to "".'
            )
        return f"vars.{header}"

    def fields_of(self, header: list[str]) -> dict[str, str]:
        fields = {name: field for name in header if (field := self.field_of(name))}
        single = [field for field in fields.values() if not is_special(field)]
        if twice := next((field for field in single if single.count(field) > 1), None):
            raise ValueError(f"two columns are both {twice}. Rename one.")
        return fields

    def case(self, fields: dict[str, str], row: dict[str, str]) -> dict[str, Any]:
        """Raises ValueError."""
        case: dict[str, Any] = {}
        special: dict[str, str] = {}
        for header, field in sorted(fields.items(), key=lambda pair: pair[1].count(".")):
            cell, path = row[header], field.removesuffix(":json")
            parts = path.split(".", 1 if path.startswith("vars.") else 2)
            if is_special(field):
                special |= {field: cell} if cell.strip() else {}
            elif cell.strip() or (parts[0] == "vars" and len(parts) > 1 and path == field):
                place = case
                try:
                    for part in parts[:-1]:
                        place = place.setdefault(part, {})
                    place[parts[-1]] = _value(parts, cell, path != field)
                except (ValueError, TypeError, AttributeError) as error:
                    raise ValueError(f"the column {header!r} must hold JSON: {error}") from None
        if special and not all(isinstance(case.get(key, []), list) for key in ("assert", "tags")):
            raise ValueError("assert and tags must be lists")
        apply_special(case, special)
        return case
