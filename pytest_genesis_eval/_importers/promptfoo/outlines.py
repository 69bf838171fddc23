"""Finds the template of each message in a prompt that is one template of a whole chat.

This is a guess. The caller keeps a message's template only if it gives each test its text.
"""

import re
from typing import Any

from ..._util.errors import InputError
from ..._util.jsondata import map_strings
from .chats import is_chat
from .data import parse_yaml
from .nunjucks.tags import TAG

_NAMES_A_ROLE = re.compile(r"""\brole["']?\s*:|^\s*,?\s*\{\{[^{}]*\|\s*dump\s*\}\}\s*,?\s*$""")
_DUMP = re.compile(r"\|\s*dump\s*(?=-?\}\}$)")
_STAND_IN = re.compile(r"NunjucksTag(\d+)_")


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


def outline(template: str) -> list[dict[str, Any]] | None:
    """Returns the messages that a chat always has, with their tags, or None if it is no chat."""
    tags = []

    def stand_in(tag: re.Match[str]) -> str:
        is_whole_value = tag.string[max(tag.start() - 20, 0) : tag.start()].rstrip().endswith(":")
        # There `| dump` only supplies the quotes that the chat's syntax needs.
        tags.append(_DUMP.sub("", tag[0]) if is_whole_value else tag[0])
        return f"NunjucksTag{len(tags) - 1}_"

    def with_tags(text: str) -> str:
        return _STAND_IN.sub(lambda found: tags[int(found[1])], text)

    try:
        # Even JSON is read as YAML, which forgives the comma that a loop may have left behind.
        data = parse_yaml(TAG.sub(stand_in, _without_blocks_of_messages(template)))
    except InputError:
        return None
    return map_strings(data, with_tags) if is_chat(data) else None
