"""Decides which field of a case each column of a spreadsheet is, and turns rows into cases.

A column's field is written as in `[columns]`: `prompt`, `vars.topic` or `expectedResult.order`,
with `:json` at the end if its cells hold JSON.
"""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from ..._util.errors import InputError, suggest
from ..._util.jsondata import parse
from ..case import Case
from .promptfoo_cells import apply_special, is_special, split_list

_CASE_FIELDS = [field.alias or name for name, field in Case.model_fields.items()]
# The cells of these fields always hold JSON.
_JSON_FIELDS = {
    "turns",
    "toolResults",
    "currentConfig",
    "vars",
    "history",
    "assert",
    "thresholds",
    "expectedResult",
    "properties",
    "changes",
}
# The cells of these fields hold a JSON array, or items between commas.
_LIST_FIELDS = {"tags", "attachments", "components", "removed", "modified", "order", "only"}
# These fields only describe a case, so one column can be both the field and a var.
_DESCRIBING_FIELDS = ("id", "category", "description", "tags")
# Whoever gives a column one of these names, or nearly one of the next, means it as a check.
_ANSWER_HEADERS = ("expected", "expectedoutput", "expectedanswer", "ideal")
_CHECK_HEADERS = ("assert", "assertions", "expectedresult", "currentconfig")


def _normalized(name: str) -> str:
    """Drop case and separators, so that `Current Config` is `currentConfig`. A leading _ stays."""
    return re.sub(r"(?<=[^\W_])[\s_-]+", "", name.strip().casefold())


def _keys_of(field: str) -> list[str]:
    """Return the keys that lead to a field. The name of a var or a property may hold dots."""
    path = field.removesuffix(":json")
    if path.startswith("vars."):
        return path.split(".", 1)
    return path.split(".", 2)


def _is_one_var(keys: list[str]) -> bool:
    return keys[0] == "vars" and len(keys) > 1


def _is_one_property(keys: list[str]) -> bool:
    return len(keys) > 2 and keys[1] == "properties"


def _cell_value(keys: list[str], cell: str, is_json: bool) -> Any:
    """Read a cell as the kind of value that its field takes, or raise ValueError."""
    text = cell.strip()
    if is_json:
        return parse(text)
    if _is_one_var(keys) or _is_one_property(keys):
        return text  # the user chose this name, so it says nothing of the value's kind

    name = keys[-1]
    if text.startswith("file://"):
        if name == "attachments":
            return [text.removeprefix("file://")]
        return text
    if name in _JSON_FIELDS:
        return parse(text)
    may_be_json = name in _LIST_FIELDS or name == "schema"
    if may_be_json and text.startswith(("[", "{")):
        return parse(text)
    if name in _LIST_FIELDS:
        return split_list(text)
    if name == "prompt":
        return cell  # its spaces are part of what the model is sent
    return text


def _put_cell(case: dict[str, Any], header: str, field: str, cell: str) -> None:
    """Set a field of the case from its cell. An empty cell sets nothing, except a text var."""
    keys = _keys_of(field)
    is_json = field.endswith(":json")
    is_text_var = _is_one_var(keys) and not is_json
    if not cell.strip() and not is_text_var:
        return
    try:
        parent = case
        for key in keys[:-1]:
            parent = parent.setdefault(key, {})
        parent[keys[-1]] = _cell_value(keys, cell, is_json)
    except (ValueError, TypeError, AttributeError) as error:
        problem = f"the column {header!r} must hold JSON: {error}"
        if not is_json:
            problem += f'. To use its text as a var, map it to "vars.{keys[-1]}" in [columns].'
        raise ValueError(problem) from None


def _check_mapping(header: str, field: str) -> None:
    """Raise an InputError if `[columns]` maps a header to something that no case has."""
    if not field:
        return  # the column is to be ignored
    first_key = re.split("[.:]", field)[0]
    if first_key not in _CASE_FIELDS:
        raise InputError(
            f"columns.{header}: a case has no {first_key!r}. For a var, write vars.{first_key}. "
            + suggest(first_key, _CASE_FIELDS)
        )


class Columns:
    """The meaning of column headers in one suite.

    `mapped` is the suite's `[columns]` table. `variables` are the vars that the suite uses, so
    that `Label` can be `label`. Without `fields`, a header such as `prompt` is only a var, as in
    promptfoo's files. `all_read` says that the user's code may read any var. A template needs
    the names in `needed` as vars, even if they are also those of fields.
    """

    def __init__(
        self,
        mapped: dict[str, str],
        variables: Collection[str],
        *,
        fields: bool = True,
        all_read: bool = False,
        needed: Collection[str] = (),
    ) -> None:
        self._headers_name_fields = fields
        self._all_vars_are_read = all_read
        self._needed = {name: _normalized(name) for name in sorted(needed)}
        # Where these overlap, a case's field wins over a var, and `[columns]` over both.
        self._field_by_header = {_normalized(name): f"vars.{name}" for name in variables}
        if fields:
            for name in _CASE_FIELDS:
                self._field_by_header[_normalized(name)] = name
        for header, field in mapped.items():
            _check_mapping(header, field)
            self._field_by_header[_normalized(header)] = field

    def is_known(self, header: str) -> bool:
        """Say whether a header names a field, a var that the suite uses or a promptfoo column."""
        if self._headers_name_fields and header.partition(".")[0] in _CASE_FIELDS:
            return True
        return is_special(header) or _normalized(header) in self._field_by_header

    def _looks_like_a_check(self, header: str) -> bool:
        if header.startswith(("__", "_expected")):
            return True
        if not self._headers_name_fields:
            return False
        name = _normalized(header)
        if name in _ANSWER_HEADERS and not self._all_vars_are_read:
            return True
        return bool(get_close_matches(name.partition(".")[0], _CHECK_HEADERS, cutoff=0.85))

    def field_of(self, header: str) -> str:
        """Return a column's field, or "" if it is to be ignored. An unknown header is a var.

        Raises ValueError for a header that looks like a check and would be a silent var.
        """
        if self.is_known(header):
            return self._field_by_header.get(_normalized(header), header)
        if self._looks_like_a_check(header):
            raise ValueError(
                f"the column {header!r} would check nothing. Use it in the suite's [[assert]], "
                "correct its name (`__expected` is the text to equal), or map it in "
                '[columns] to a field, to "vars.NAME" or to "".'
            )
        return f"vars.{header}"

    def fields_of(self, header: list[str]) -> dict[str, str]:
        """Return the field of each column that is not ignored, or raise ValueError."""
        fields = {}
        for name in header:
            field = self.field_of(name)
            if field:
                fields[name] = field
        ordinary = [field for field in fields.values() if not is_special(field)]
        for field in ordinary:
            if ordinary.count(field) > 1:
                raise ValueError(f"two columns are both {field}. Rename one.")
        return fields

    def case(self, fields: dict[str, str], row: dict[str, str]) -> dict[str, Any]:
        """Build a raw case from a row and the result of `fields_of`, or raise ValueError."""
        case: dict[str, Any] = {}
        special_cells: dict[str, str] = {}
        # Outer fields go first, so that `vars.topic` adds to `vars` and is not replaced by it.
        for header in sorted(fields, key=lambda name: fields[name].count(".")):
            field = fields[header]
            cell = row[header]
            if not is_special(field):
                _put_cell(case, header, field, cell)
            elif cell.strip():
                special_cells[field] = cell
        self._add_fields_as_vars(case, fields, row)
        if special_cells:
            for key in ("assert", "tags"):  # promptfoo's columns add to these
                if not isinstance(case.get(key, []), list):
                    raise ValueError("assert and tags must be lists")
        apply_special(case, special_cells)
        return case

    def _add_fields_as_vars(
        self, case: dict[str, Any], fields: dict[str, str], row: dict[str, str]
    ) -> None:
        """Give a template that uses `{{ description }}` the column of that name."""
        header_by_field = {field: header for header, field in fields.items()}
        for name, field in self._needed.items():
            if field in _DESCRIBING_FIELDS and field in header_by_field:
                values = case.setdefault("vars", {})
                if isinstance(values, dict):
                    values.setdefault(name, row[header_by_field[field]].strip())
