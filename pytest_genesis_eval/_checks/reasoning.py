"""Takes a model's reasoning out of its reply, in linear time.

Both mistakes give a false pass: reasoning that stays satisfies `contains`, and a part of the answer
that goes satisfies `not-contains`. So a tag that the answer only quotes is left alone. A bare tag
in mid-line may be either, so such a reply has two readings, and `not-` checks look at both.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class _Form:
    """Some models or services put their reasoning between these two patterns."""

    opening: str
    closing: str
    may_lack_opening: bool = True
    """A chat template may write the opening tag itself, so that the reply has only the other."""
    must_start_a_line: bool = False
    """Answers in XML use this tag too, but nested: indented, in mid-line or in the root element."""

    @cached_property
    def opening_tag(self) -> re.Pattern[str]:
        return re.compile(self.opening, re.IGNORECASE)

    @cached_property
    def closing_tag(self) -> re.Pattern[str]:
        return re.compile(self.closing, re.IGNORECASE)


_FORMS = (
    _Form("<think>", "</think>"),
    _Form("<thinking>", "</thinking>"),
    _Form("<reasoning>", "</reasoning>", must_start_a_line=True),
    _Form("<thought>", "</thought>", must_start_a_line=True),
    _Form("<seed:think>", "</seed:think>"),
    _Form(r"\[THINK\]", r"\[/THINK\]"),
    _Form("◁think▷", "◁/think▷"),
    _Form(r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
    _Form(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
    _Form(
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|end\|>(?:<\|start\|>assistant<\|channel\|>final<\|message\|>)?",
        may_lack_opening=False,
    ),
    # Other <details> elements are a part of the answer.
    _Form(
        r'<details(?: type="reasoning"[^<>]*+>'
        r"|[^<>]*+>\s*+<summary>\s*+Thinking[.…]*+\s*+</summary>)",
        "</details>",
        may_lack_opening=False,
    ),
)
_TAG = "|".join(f"{form.opening}|{form.closing}" for form in _FORMS)
_ANY_TAG = re.compile(_TAG, re.IGNORECASE)

_CODE_FENCE = r"(?<!`)(?P<fence>`{3,}+)[^`\n]*+\n"
_INLINE_CODE = r"(?<!`)(?P<ticks>``?)[^`\n]++(?P=ticks)(?!`)"
# The marks on both sides tell a string in JSON or in code from two stray quotes in prose.
_STRING = r'[\[{(,:=]\s*+"(?:[^"\\\n]|\\.)*+"(?=\s*+(?:[\]}),:;]|\Z)|\r?\n)'
_TAG_OR_QUOTATION = f"(?i)(?P<tag>{_TAG})|{_CODE_FENCE}|{_INLINE_CODE}|{_STRING}"
_FENCE_AT_LINE_START = re.compile(r"^[ \t]*+(?P<fence>`{3,}+)(?P<label>\w)?", re.MULTILINE)
_ROOT_ELEMENT = re.compile(r"\s*+(?:<\?xml[^<>]*+>\s*+)?<(?P<name>[\w:.-]++)[^<>]*+>")

_QUOTE_MARKS = "\"'“”„‘’«»「」『』"
_QUOTES = tuple(_QUOTE_MARKS)
# No answer starts with these, so the tag before them is a part of a sentence.
_CLOSING_PUNCTUATION = re.compile(r"[.,;:?!)](?!\S)|[。，、；？！）]")
_END_OF_A_THOUGHT = re.compile(r"([.!?…。！？] ?|[A-Za-z0-9])\Z")
_LINE_GOES_ON = re.compile(rf"[ \t]++\S|[{_QUOTE_MARKS}]")


def without_reasoning(reply: str, *, only_if_certain: bool = False) -> str:
    """Returns a reply without its blocks of reasoning. One that has none is returned as it is.

    With `only_if_certain`, a block stays if the answer may only be talking of its tags.
    """
    if not _ANY_TAG.search(reply):
        return reply
    kept = []
    position = 0
    for start, end in _Scan(reply, only_if_certain).blocks():
        kept.append(reply[position:start])
        position = end
    if not kept:
        return reply
    rest = reply[position:]
    text = "".join([*kept, rest]).removeprefix(_BYTE_ORDER_MARK).lstrip()
    # White space that only set a block apart is no part of the answer.
    return text if rest.strip() else text.rstrip()


class _Scan:
    """This passes over a reply from left to right, and steps over its code and its strings."""

    def __init__(self, text: str, only_if_certain: bool) -> None:
        self._text = text
        self._only_if_certain = only_if_certain
        self._position = 1 if text.startswith(_BYTE_ORDER_MARK) else 0
        self._answer_start = self._position
        self._has_answer_begun = False
        self._has_found_a_block = False
        # What was searched for in vain is not searched for again, which keeps the pass linear.
        self._never_closed: set[_Form] = set()
        self._has_an_open_fence = False
        self._first_openings: dict[_Form, int] = {}

    def blocks(self) -> Iterator[tuple[int, int]]:
        """Yields where each block of reasoning starts and ends."""
        tag_or_quotation = re.compile(_TAG_OR_QUOTATION)  # Slow to compile, and seldom needed.
        while mark := tag_or_quotation.search(self._text, self._position):
            if self._text[self._position : mark.start()].strip():
                self._has_answer_begun = True
            self._position = mark.end()
            block = self._block_at(mark) if mark["tag"] else None
            if block:
                self._has_found_a_block = True
                self._position = block[1]
                if not self._has_answer_begun or block[0] == 0:
                    self._answer_start = block[1]
                yield block
                continue
            self._has_answer_begun = True
            if mark["fence"]:
                self._skip_code_block(mark["fence"])

    def _skip_code_block(self, fence: str) -> None:
        if self._has_an_open_fence:
            return
        for closing in _FENCE_AT_LINE_START.finditer(self._text, self._position):
            if len(closing["fence"]) >= len(fence):
                # A fence with a label opens the next block, so this one was never closed.
                if not closing["label"]:
                    self._position = closing.end()
                return
        self._has_an_open_fence = True

    def _block_at(self, tag: re.Match[str]) -> tuple[int, int] | None:
        for form in _FORMS:
            if form.opening_tag.fullmatch(tag[0]):
                return self._block_from(tag, form)
            if form.closing_tag.fullmatch(tag[0]):
                return (0, tag.end()) if self._ends_unopened_block(tag, form) else None
        return None

    def _block_from(self, opening: re.Match[str], form: _Form) -> tuple[int, int] | None:
        start = opening.start()
        if not self._has_answer_begun:
            # Reasoning that opens the reply and never ends leaves no answer.
            return start, self._end_of_block(form) or len(self._text)
        if self._is_out_of_place(start, form):
            return None
        end = self._end_of_block(form)
        if end is None:
            return None
        is_in_doubt = self._only_if_certain and not self._starts_a_line(start)
        if is_in_doubt or self._is_quoted(start, end):
            self._position = end
            return None
        return start, end

    def _end_of_block(self, form: _Form) -> int | None:
        if form in self._never_closed:
            return None
        closing = form.closing_tag.search(self._text, self._position)
        if closing is None:
            self._never_closed.add(form)
            return None
        return closing.end()

    def _ends_unopened_block(self, closing: re.Match[str], form: _Form) -> bool:
        """Says whether all that stands before this closing tag is reasoning."""
        start, end = closing.span()
        if self._has_found_a_block or not form.may_lack_opening:
            return False
        if self._is_out_of_place(start, form) or self._is_quoted(start, end):
            return False
        if not self._starts_a_line(start) and _CLOSING_PUNCTUATION.match(self._text, end):
            return False
        stands_apart = self._starts_a_line(start) and not _LINE_GOES_ON.match(self._text, end)
        if self._only_if_certain and not (stands_apart or self._ends_a_thought(start)):
            return False
        if form not in self._first_openings:
            opening = form.opening_tag.search(self._text)
            self._first_openings[form] = opening.start() if opening else len(self._text)
        return start < self._first_openings[form]

    def _ends_a_thought(self, start: int) -> bool:
        """A tag that is talked of has a space before it, and stands inside its sentence."""
        before = self._text[max(start - 2, 0) : start]
        return _END_OF_A_THOUGHT.search(before) is not None

    def _is_out_of_place(self, start: int, form: _Form) -> bool:
        if not form.must_start_a_line or start == 0:
            return False
        return self._text[start - 1] != "\n" or start < self._end_of_root_element

    @cached_property
    def _end_of_root_element(self) -> int:
        """This is where the XML element that opens the answer closes, or -1 if none does."""
        root = _ROOT_ELEMENT.match(self._text, self._answer_start)
        if root is None:
            return -1
        return self._text.find(f"</{root['name']}>", root.end())

    def _starts_a_line(self, start: int) -> bool:
        return start == 0 or self._text[start - 1] == "\n"

    def _is_quoted(self, start: int, end: int) -> bool:
        return self._text.endswith(_QUOTES, 0, start) and self._text.startswith(_QUOTES, end)
