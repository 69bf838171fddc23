"""Finds a config's prompts, in it and in its files, and renders one as promptfoo does."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..._util.errors import InputError
from ..._util.files import read_text
from ..._util.jsondata import dump, map_strings, parse
from ..draft import Unsupported
from .chats import is_chat, text_of
from .data import parse_yaml, read_data, read_prompts
from .nunjucks.template import TAG
from .source import Source, is_file

# promptfoo also takes a prompt for a file's name without `file://`.
_BARE_FILE_NAME = re.compile(r"[\w./*-]+\.(txt|md|j2|jsonl?|csv|ya?ml|py|[cm]?[jt]s)(:\w+)?")
_HOSTED = re.compile(r"(langfuse|portkey|helicone)://|exec:")
_DIVIDER = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_TEXT_STAND_IN = re.compile(r'"NunjucksText(\d+)"')

_NAMES_A_ROLE = re.compile(r"""\brole["']?\s*:|^\s*,?\s*\{\{[^{}]*\|\s*dump\s*\}\}\s*,?\s*$""")
_DUMP = re.compile(r"\|\s*dump\s*(?=-?\}\}$)")
_TAG_STAND_IN = re.compile(r"NunjucksTag(\d+)_")


def _prompts_in_file(path: Path, source: Source) -> list[tuple[str, str]]:
    if path.suffix == ".csv":
        return read_prompts(path)
    text = read_text(path)
    prompts = [text]
    if path.suffix == ".txt":
        prompts = [part.strip() for part in _DIVIDER.split(text)]
    elif path.suffix == ".jsonl":
        prompts = text.split("\n")
    elif path.suffix in (".json", ".yaml", ".yml"):
        try:
            data = parse(text) if path.suffix == ".json" else read_data(path)
        except (ValueError, InputError):
            pass  # Its tags may be what keeps it from being data until it is rendered.
        else:
            prompts = [dump(source.with_files(data))]
    return [(prompt, "") for prompt in prompts if prompt.strip()]


def prompts_in(written: str, source: Source) -> Iterator[tuple[str, str]]:
    """Yields each prompt and its label in the files that `written` names, or else itself."""
    if _HOSTED.match(written):
        raise Unsupported("made by a program or a service")
    if not is_file(written) and not _BARE_FILE_NAME.fullmatch(written):
        yield written, ""
        return
    for path in source.paths(written):
        yield from _prompts_in_file(path, source)


class Prompt:
    """One of a config's prompts. Creating or rendering one may raise Unsupported."""

    def __init__(self, text: str, source: Source) -> None:
        self._source = source
        self._data: Any = None
        self._is_json = False
        with suppress(ValueError):
            self._data = parse(text)
            self._is_json = True
        self._text = text if self._is_json else source.raw_if_unclosed(text)

    def render(self, values: dict[str, Any]) -> str:
        """Returns the text that promptfoo hands to a provider. JSON is rendered text by text."""
        if not self._is_json:
            return self._source.template(self._text).render(values)
        return self._as_json(lambda text: self._source.template(text).render(values))

    def _as_json(self, change: Callable[[str], str]) -> str:
        return json.dumps(map_strings(self._data, change), ensure_ascii=False, indent=2)

    def message_templates(self) -> list[tuple[str, str]]:
        """Returns the role and the template of each message that the prompt seems to have."""
        if self._is_json and not is_chat(self._data):
            return [("user", self._json_template())]
        messages = self._data if self._is_json else _outline(self._text)
        if messages is None:
            return [("user", self._text)]
        return [(message["role"], text_of(message)) for message in messages]

    def _json_template(self) -> str:
        """Returns one template for a JSON document, in which a var's quotes are escaped."""
        templates = []

        def stand_in(text: str) -> str:
            if not TAG.search(text):
                return text
            templates.append("{% set _text %}" + text + "{% endset %}{{ _text | dump }}")
            return f"NunjucksText{len(templates) - 1}"

        return _TEXT_STAND_IN.sub(lambda found: templates[int(found[1])], self._as_json(stand_in))


def _without_blocks_of_messages(template: str) -> str:
    """Takes out each loop and condition that adds whole messages to the chat."""
    kept = []
    depth = block_start = position = 0
    for tag in TAG.finditer(template):
        if tag["keyword"] in ("for", "if"):
            if depth == 0:
                block_start, body_start = tag.span()
            depth += 1
        elif tag["keyword"] in ("endfor", "endif") and depth > 0:
            depth -= 1
            if depth == 0 and _NAMES_A_ROLE.search(template[body_start : tag.start()]):
                kept.append(template[position:block_start])
                position = tag.end()
    return "".join(kept) + template[position:]


def _outline(template: str) -> list[dict[str, Any]] | None:
    """Returns the messages that a chat always has, with their tags, or None if it is no chat.

    This is a guess. A message's template is kept only if it gives each test its text.
    """
    tags = []

    def stand_in(tag: re.Match[str]) -> str:
        is_whole_value = tag.string[max(tag.start() - 20, 0) : tag.start()].rstrip().endswith(":")
        # There `| dump` only supplies the quotes that the chat's syntax needs.
        tags.append(_DUMP.sub("", tag[0]) if is_whole_value else tag[0])
        return f"NunjucksTag{len(tags) - 1}_"

    def with_tags(text: str) -> str:
        return _TAG_STAND_IN.sub(lambda found: tags[int(found[1])], text)

    try:
        # Even JSON is read as YAML, which forgives the comma that a loop may have left behind.
        data = parse_yaml(TAG.sub(stand_in, _without_blocks_of_messages(template)))
    except InputError:
        return None
    return map_strings(data, with_tags) if is_chat(data) else None
