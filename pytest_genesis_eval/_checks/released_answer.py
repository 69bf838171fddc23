"""Reads a reply as the first release did, which took every bracket in prose for JSON.

No verdict comes from this. It only serves to find the corrections that that release recorded.
"""

import re
from dataclasses import fields
from functools import cached_property
from typing import Any, Self

from .answer import Answer
from .extraction import Candidate, Scan, one_value

_THINKING_START = re.compile(r"\s*<(?P<tag>think|thinking|reasoning)>")
_THINKING_END = re.compile(r"^</(?:think|thinking|reasoning)>", re.MULTILINE)


class _ReleasedScan(Scan):
    """This knows nothing of citations, subscripts, links and intervals."""

    _marks = re.compile(r"```+[ \t]*(?P<language>[A-Za-z][\w+#-]*)?|[\[\]{}]")
    _plain_brackets = re.compile(r'\[[^\[\]{}"]*+\]|\{[^\[\]{}":]*+\}')

    def _is_broken_json(self, brackets: re.Match[str]) -> bool:
        return True

    def _keep_from_prose(self, candidate: Candidate) -> None:
        if candidate.value:
            self.in_prose.append(candidate)


class ReleasedAnswer(Answer):
    """This answer has the text and the JSON that the first release saw in its reply."""

    @classmethod
    def of(cls, answer: Answer) -> Self:
        """Returns the same reply under that release's rules."""
        return cls(**{field.name: getattr(answer, field.name) for field in fields(answer)})

    @cached_property
    def said(self) -> str:
        """Gives what follows the first block of reasoning."""
        if start := _THINKING_START.match(self.text):
            _thinking, _end_tag, rest = self.text.partition(f"</{start['tag']}>")
            return rest.lstrip()
        if end := _THINKING_END.search(self.text):
            return self.text[end.end() :].lstrip()
        return self.text

    @cached_property
    def in_full(self) -> None:
        """That release had only one reading of a reply."""
        return None

    def _json_in_text(self) -> Any:
        return one_value(self.said.strip().removeprefix("\ufeff"), _ReleasedScan).value
