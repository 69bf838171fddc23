"""Turns promptfoo's prompts into template files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...._util.errors import InputError
from ...._util.files import read_text
from ...._util.jsondata import brief, parse
from ..draft import Draft, slug
from .conversations import VARIABLE, without_the_loop
from .source import Source, Unsupported, is_file, read_data

PromptTable = dict[str, str]
"""A `[prompt]` table of genesis.toml, which names the template file of each role."""

# promptfoo also takes a prompt for a file's name without `file://`.
_BARE_FILE_NAME = re.compile(r"[\w./*-]+\.(txt|md|j2|json|ya?ml|py|js)(:\w+)?")


@dataclass
class ImportedPrompts:
    """The `[prompt]` table of each prompt by its name, and the vars that their templates use."""

    tables: dict[str, PromptTable] = field(default_factory=dict)
    variables: set[str] = field(default_factory=set)
    is_conversation: bool = False


def _prompts_in(written: str, source: Source) -> Iterator[Any]:
    """Yield the prompts, as text or as chats, in the files that `written` names, or else itself."""
    if not is_file(written) and not _BARE_FILE_NAME.fullmatch(written):
        yield written
        return
    for path in source.paths(written):
        if path.suffix in (".yaml", ".yml"):
            yield read_data(path)
            continue
        text = read_text(path)
        # A .txt file may hold several prompts, between lines of `---`.
        parts = re.split(r"(?m)^---$", text) if path.suffix == ".txt" else [text]
        for part in parts:
            if part.strip():
                yield part.strip()


def _chat_in(text: str) -> list[Any] | None:
    """Return the messages of a chat that is written as JSON text, or None for any other text."""
    try:
        chat = parse(text)
        if isinstance(chat, list) and chat and "role" in chat[0]:
            return chat
    except (ValueError, TypeError):
        pass
    return None


def _texts_by_role(prompt: Any) -> dict[str, str]:
    """Return a prompt's user text and any system text, or raise Unsupported."""
    chat = prompt
    if isinstance(prompt, str):
        chat = _chat_in(prompt)
        if chat is None:
            return {"user": prompt}
    roles = [message["role"] for message in chat if isinstance(message["content"], str)]
    is_all_text = len(roles) == len(chat)
    if not is_all_text or roles not in (["user"], ["system", "user"]):
        raise Unsupported("a chat that is more than a system and a user message")
    return {message["role"]: message["content"] for message in chat}


def _add_prompt(
    prompt: Any, label: str, imported: ImportedPrompts, source: Source, draft: Draft
) -> None:
    """Add a prompt's files to the draft and its table to `imported`, or raise Unsupported."""
    is_conversation = isinstance(prompt, str) and VARIABLE in prompt
    if imported.tables and is_conversation != imported.is_conversation:
        raise Unsupported(f"unlike the first prompt in its use of {VARIABLE}")
    if is_conversation:
        prompt = without_the_loop(prompt)
        if _chat_in(prompt) is None:
            raise Unsupported(f"a prompt with {VARIABLE} that is no chat in JSON")
    templates = {role: source.as_jinja(text) for role, text in _texts_by_role(prompt).items()}
    name = f"prompt-{len(imported.tables) + 1}"
    if slug(label):
        name += f"-{slug(label)}"
    # As a variant, a prompt with no system text must turn off that of the suite.
    table = {"system": ""}
    for role, template in templates.items():
        file = f"prompts/{name}-{role}.md"
        table[role] = file
        draft.files[file] = template.text + "\n"
        imported.variables.update(template.variables)
    imported.tables[name] = table
    imported.is_conversation = is_conversation


def import_prompts(prompts: list[Any], source: Source, draft: Draft) -> ImportedPrompts:
    """Add the files of a config's prompts to the draft. If none can be, raise an InputError."""
    imported = ImportedPrompts()
    for written in prompts:
        entry = written if isinstance(written, dict) else {"raw": written}
        for key in entry.keys() - {"raw", "id", "label"}:
            draft.note(f"The key {key!r} of a prompt is left out.")
        try:
            for prompt in _prompts_in(entry.get("raw") or entry["id"], source):
                _add_prompt(prompt, entry.get("label", ""), imported, source, draft)
        except Unsupported as error:
            draft.note(f"The prompt {brief(written)} is left out: it is {error}.")

    tables = imported.tables.values()
    if not tables:
        raise InputError("\n".join(["no prompt can be imported.", *draft.notes]))
    if not any(table["system"] for table in tables):
        for table in tables:
            del table["system"]  # there is none to turn off
    return imported
