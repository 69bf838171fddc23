"""Finds the fenced blocks and the headings of the manual's pages."""

import re
import textwrap
from dataclasses import dataclass

from ..support.project import REPOSITORY

PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md")),
]

_FENCED = re.compile(r"(?ms)^( *)(`{3,})([^\n`]*)\n(.*?)^\1\2$")
_SUFFIXES = "toml|json|jsonl|yaml|yml|csv|tsv|md|txt|py|js|mjs|ts|mts|sh|ini|html|j2"
_ENDS_WITH_A_PATH = re.compile(rf"`([\w./-]+\.(?:{_SUFFIXES}))`:$")
_ASKS_TO_APPEND = re.compile(r"(?i)\b(add|append)\b.* to (the end of )?`[^`]+`:$")


@dataclass(frozen=True)
class Block:
    """A fenced block, with the prose between it and the block before."""

    where: str
    language: str
    text: str
    prose: str

    @property
    def file(self):
        """The path that the sentence before the block ends with, if it ends with one."""
        found = _ENDS_WITH_A_PATH.search(self.prose)
        if not found:
            return None
        if self.language == "sh" and not found[1].endswith(".sh"):
            return None
        return found[1]

    @property
    def is_appended(self):
        last_sentence = self.prose.rpartition(". ")[2]
        return bool(_ASKS_TO_APPEND.search(last_sentence))


def blocks_in(text, name):
    blocks = []
    end_of_last = 0
    for found in _FENCED.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        prose = " ".join(text[end_of_last : found.start()].split())
        blocks.append(Block(f"{name}:{line}", found[3].strip(), textwrap.dedent(found[4]), prose))
        end_of_last = found.end()
    assert not re.search(r"(?m)^[ >]*(```|~~~)", prose_of(text)), f"{name} has a stray fence"
    return blocks


def prose_of(text):
    return _FENCED.sub("", text)


def anchors_in(text):
    """The anchors that GitHub gives to the headings."""
    anchors = []
    for heading in re.findall(r"(?m)^#+ (.*)$", prose_of(text)):
        words = re.sub(r"\]\([^)]*\)", "", heading).strip().lower()
        anchor = first = re.sub(r"[^\w -]", "", words).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{first}-{repeats}"
        anchors.append(anchor)
    return anchors
