"""Finds a config's prompts, and renders one and reads it as chat messages, as promptfoo does."""

import base64
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._models.messages import CHAT_TYPES
from ..._suite.prompt_formats import SUFFIXES, foreign_format
from ..._util.errors import InputError
from ..._util.files import read_text
from ..._util.jsondata import as_text, brief, dump, map_strings, parse, parse_or
from ..draft import DraftMessage, Unsupported
from .data import parse_yaml, read_data, read_prompts
from .nunjucks.template import TAG
from .source import Source, is_file

# promptfoo also takes a prompt for a file's name without `file://`.
_BARE_FILE_NAME = re.compile(
    r"[\w./*-]+\.(txt|md|j2|prompty?|jsonl?|csv|ya?ml|py|[cm]?[jt]s)(:\w+)?"
)
_HOSTED = re.compile(r"(langfuse|portkey|helicone)://|exec:")
_DIVIDER = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_TEXT_STAND_IN = re.compile(r'"NunjucksText(\d+)"')

_NAMES_A_ROLE = re.compile(r"""\brole["']?\s*:|^\s*,?\s*\{\{[^{}]*\|\s*dump\s*\}\}\s*,?\s*$""")
_DUMP = re.compile(r"\|\s*dump\s*(?=-?\}\}$)")
_TAG_STAND_IN = re.compile(r"NunjucksTag(\d+)_")
_DATA_URL = re.compile(r"data:(?P<type>[\w/+.-]+);base64,(?P<data>.+)", re.DOTALL)
_SUFFIXES = {media_type: suffix for suffix, media_type in CHAT_TYPES.items()}
_MESSAGE_KEYS = {"role", "content", "tool_calls", "tool_call_id"}


def _prompts_in_file(path: Path, source: Source) -> list[tuple[str, str]]:
    if path.suffix == ".csv":
        return read_prompts(path)
    text = read_text(path)
    if foreign := foreign_format(path.name, text):
        raise Unsupported(foreign)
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
    for path in source.paths(written, SUFFIXES):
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


@dataclass
class Chat:
    """What a prompt sends for one test."""

    earlier: list[DraftMessage]
    request: str
    """This is the text of the last message, which is the user's."""
    files: list[tuple[str, bytes]] = field(default_factory=list)
    """These are the last message's images and PDFs, each with the suffix of its type."""


def is_chat(data: Any) -> bool:
    """Says whether data is a list of messages."""
    if not isinstance(data, list) or not data:
        return False
    return all(isinstance(message, dict) and "role" in message for message in data)


def messages_in(text: str) -> list[dict[str, Any]] | None:
    """Returns the messages of a chat that is written as JSON or YAML, or None for other text."""
    if text.lstrip().startswith("- role:"):
        try:
            data = parse_yaml(text)
        except InputError:
            raise Unsupported(
                f"a chat that is not YAML once it is rendered: {brief(text)}"
            ) from None
    else:
        data = parse_or(text, None)
        if data is None and re.match(r'\s*\[\s*\{\s*"(role|content)"', text):
            raise Unsupported(f"a chat that is not JSON once it is rendered: {brief(text)}")
    return data if is_chat(data) else None


def _text_of_part(part: Any) -> str | None:
    """Returns the text in a part of a message, in OpenAI's, Google's or Adaline's form."""
    if isinstance(part, str):
        return part
    if part.get("modality") == "text":
        return as_text(part["value"])
    return as_text(part["text"]) if "text" in part else None


def _parts(message: dict[str, Any]) -> list[Any]:
    content = message.get("content", message.get("parts"))
    if content is None:
        return []
    return content if isinstance(content, list) else [as_text(content)]


def text_of(message: dict[str, Any]) -> str:
    """Returns a message's text. Where that is in several parts, each starts a new line."""
    texts = [_text_of_part(part) for part in _parts(message)]
    return "\n".join(text for text in texts if text is not None)


def _file_in(part: dict[str, Any]) -> tuple[str, bytes]:
    """Returns the suffix and the bytes of an image or a PDF, in OpenAI's or Anthropic's form."""
    url = part.get("image_url") or part.get("file", {}).get("file_data") or ""
    if isinstance(url, dict):
        url = url["url"]
    source = part.get("source", {})
    if source.get("type") == "base64":
        url = f"data:{source['media_type']};base64,{source['data']}"
    # Older configs put their own `data:` before a file's var, which now has one.
    data_url = _DATA_URL.fullmatch(url[max(url.rfind("data:"), 0) :])
    if data_url and data_url["type"] in _SUFFIXES:
        with suppress(ValueError):
            return _SUFFIXES[data_url["type"]], base64.b64decode(data_url["data"], validate=True)
    raise Unsupported(f"a chat with a part that is not text or a file's own bytes: {brief(part)}")


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    arguments = call["function"].get("arguments") or {}
    if isinstance(arguments, str):
        try:
            arguments = parse(arguments)
        except ValueError:
            raise Unsupported("a chat with a tool call whose arguments are not JSON") from None
    return {"name": call["function"]["name"], "arguments": arguments}


def _message(theirs: dict[str, Any], note: Callable[[str], None]) -> DraftMessage:
    role = theirs["role"]
    if role == "developer":
        note("A chat's developer message is sent as a system message.")
        role = "system"
    elif role == "model":  # This is Google's name for it.
        role = "assistant"
    if role not in ("system", "user", "assistant", "tool"):
        raise Unsupported(f"a chat with the role {role!r}")
    for key in sorted(theirs.keys() - _MESSAGE_KEYS - {"parts"}):
        note(f"The key {key!r} of a chat's message is left out.")
    texts = [part for part in _parts(theirs) if _text_of_part(part) is not None]
    if len(texts) > 1:
        note("A message's parts of text are sent as one text, each on a new line.")

    ours: DraftMessage = {"role": role, "content": text_of(theirs)}
    if theirs.get("tool_calls"):
        ours["toolCalls"] = [_tool_call(call) for call in theirs["tool_calls"]]
    return ours


def read_chat(rendered: str, note: Callable[[str], None]) -> Chat:
    """Returns what a rendered prompt sends, or raises Unsupported."""
    messages = messages_in(rendered) or [{"role": "user", "content": rendered}]
    *earlier, last = [_message(message, note) for message in messages]
    if last["role"] != "user":
        raise Unsupported("a chat that does not end with the user's message")
    if not last["content"]:
        raise Unsupported("a prompt whose last message has no text")
    if any(_text_of_part(part) is None for message in messages[:-1] for part in _parts(message)):
        raise Unsupported("a chat with more than text in a message before the last")
    files = [_file_in(part) for part in _parts(messages[-1]) if _text_of_part(part) is None]
    return Chat(earlier, last["content"], files)
