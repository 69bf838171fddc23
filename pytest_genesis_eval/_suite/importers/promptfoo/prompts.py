"""promptfoo's prompts, as template files."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ...._util.errors import InputError
from ...._util.files import read_text
from ...._util.jsondata import brief, parse
from ..draft import Draft, slug
from .source import Source, Unsupported, is_file, read_data


def _texts(prompt: str, source: Source) -> Iterator[Any]:
    if not (
        is_file(prompt) or re.fullmatch(r"[\w./*-]+\.(txt|md|j2|json|ya?ml|py|js)(:\w+)?", prompt)
    ):
        yield prompt
        return
    for path in source.paths(prompt):
        if path.suffix in (".yaml", ".yml"):
            yield read_data(path)
        else:
            text = read_text(path)
            parts = re.split(r"(?m)^---$", text) if path.suffix == ".txt" else [text]
            yield from filter(None, map(str.strip, parts))


def _by_role(prompt: Any) -> dict[str, str]:
    with suppress(ValueError, TypeError):
        if isinstance(chat := parse(prompt), list) and chat and "role" in chat[0]:
            prompt = chat
    if isinstance(prompt, str):
        return {"user": prompt}
    roles = [turn["role"] for turn in prompt if isinstance(turn["content"], str)]
    if roles not in (["user"], ["system", "user"]) or len(roles) < len(prompt):
        raise Unsupported("a chat that is more than a system and a user message")
    return {turn["role"]: turn["content"] for turn in prompt}


def import_prompts(
    prompts: list[Any], source: Source, draft: Draft
) -> tuple[dict[str, dict[str, str]], set[str]]:
    """Each `[prompt]` table by name, and the vars that they use."""
    tables: dict[str, dict[str, str]] = {}
    variables: set[str] = set()
    for prompt in prompts:
        entry = prompt if isinstance(prompt, dict) else {"raw": prompt}
        for key in entry.keys() - {"raw", "id", "label"}:
            draft.note(f"The key {key!r} of a prompt is left out.")
        try:
            for text in _texts(entry.get("raw") or entry["id"], source):
                templates = {role: source.as_jinja(t) for role, t in _by_role(text).items()}
                name = "-".join(
                    filter(None, (f"prompt-{len(tables) + 1}", slug(entry.get("label", ""))))
                )
                tables[name] = {"system": ""}
                for role, (template, used) in templates.items():
                    tables[name][role] = file = f"prompts/{name}-{role}.md"
                    draft.files[file] = template + "\n"
                    variables |= used
        except Unsupported as error:
            draft.note(f"The prompt {brief(prompt)} is left out: it is {error}.")
    if not tables:
        raise InputError("\n".join(["no prompt can be imported.", *draft.notes]))
    if not any(table["system"] for table in tables.values()):
        tables = {name: {"user": table["user"]} for name, table in tables.items()}
    return tables, variables
