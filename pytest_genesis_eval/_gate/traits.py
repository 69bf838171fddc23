"""Reads plain facts from a sample's steps: its form, keys, values, marks, words and tool calls."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple, get_args

from .._checks.answer import Found, NoJson, find_json, holds_an_object, trimmed
from .._checks.reasoning import without_reasoning
from .._checks.texts import composed, words_in
from .._util.formats import Stored
from .result_shapes import ResultShapes, is_inside
from .steps import Step, answers_in, type_name

Kind = Literal[
    "tool", "argument", "result", "form", "script", "length", "key", "type", "value", "mark", "word"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""They are reported in this order."""

_LONGEST_VALUE = 40
_DEEPEST_KEY = 4
_CHARACTERS_FOR_A_SCRIPT = 200
_SHARE_OF_A_SCRIPT = 0.8
_SCRIPTS_OF_JAPANESE = ("CJK", "HIRAGANA", "KATAKANA")
_LETTER = re.compile(r"[^\W\d_]")
_INSIDE_A_PATH = re.compile(r"\.|\[\]")
_IN_A_FENCE = re.compile(r"(`{3,}+)[^`\n]*+\n(?P<inside>(?:(?!\1).)*+)\1", re.DOTALL)
_LANGUAGE_OF_A_FENCE = re.compile(r"```[\w+#-]++")
_MARKS = {
    "a list": re.compile(r"^[ \t]*+(?:[-*•]|\d{1,3}[.)])[ \t]++\S", re.MULTILINE),
    "a heading": re.compile(r"^#{1,6} ++\S", re.MULTILINE),
    "a table": re.compile(r"^[ \t]*+\|?[ :]*+-{3,}+[ :]*+\|", re.MULTILINE),
    "bold text": re.compile(r"\*\*[^\s*][^*\n]*+\*\*"),
    "a link": re.compile(r"https?://\S|\]\([/#.]"),
    "one word with a capital": re.compile(r"\A[A-Z][\w-]*+\Z"),
    "a code block": re.compile(r"^[ \t]*+```", re.MULTILINE),
}


class Trait(NamedTuple):
    """A sample has this or lacks it."""

    kind: Kind
    name: str
    """This is the tool, the form, the key's path, and so on. A whole answer's path is empty."""
    detail: str = ""
    """This is an argument, a part of a result, a type or a value, or how a tool was called."""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


JSON = Trait("form", "JSON")
BARE_JSON = Trait("form", "bare JSON")
FENCED = Trait("form", "in a code fence")
MIXED = Trait("form", "prose in some turns")
SHORTER = Trait("length", "far shorter")
LONGER = Trait("length", "far longer")
"""A sample has these two only in comparison with others."""
_AGAIN = "more than once"


class Traits:
    """Holds what is known of one sample. Its answers are the last replies of its turns."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = len(steps)
        self.is_cut = any(step.is_cut for step in steps)
        self.length = 0
        self.shape: set[Trait] = set(_of_calls(steps))
        """These traits may be habits. They cost little to read, unlike the words."""
        self.results = ResultShapes(steps)
        self.shape.update(Trait("result", *part) for part in self.results.parts)
        self._prose: list[str] = []
        texts = [trimmed(without_reasoning(answer.text)) for answer in answers_in(steps)]
        in_json = {self._read(text) for text in texts if text}
        self.shape.update([MIXED] if len(in_json) > 1 else [])
        self.shape.update(_of_script("\n".join(self._prose)))

    def _read(self, text: str) -> bool:
        """Takes in one turn's answer, and says whether it is JSON."""
        fence = _IN_A_FENCE.fullmatch(text)
        self.shape.update([FENCED] if fence else [])
        self.length += len(fence["inside"].strip() if fence else text)
        found = _json_answer(text)
        if found is None:
            self.shape.update(_of_value("", text))
            self._prose.append(_LANGUAGE_OF_A_FENCE.sub("```", text))
            return False
        around = text[: found.start] + text[found.end :]
        self.shape.update([JSON] if around or fence else [JSON, BARE_JSON])
        self._prose.append(around)
        self._read_json(found.value, "", depth=0)
        return True

    def _read_json(self, value: Any, path: str, depth: int) -> None:
        if isinstance(value, str):
            self._prose.append(value)
        if depth <= _DEEPEST_KEY:
            self.shape.add(Trait("type", path, type_name(value)))
        if isinstance(value, dict):
            for key, item in value.items():
                inner = f"{path}.{key}" if path else key
                if depth < _DEEPEST_KEY:
                    self.shape.add(Trait("key", inner))
                self._read_json(item, inner, depth + 1)
        elif isinstance(value, list):
            for item in value:
                self._read_json(item, f"{path}[]", depth + 1)
        elif value is not None and depth <= _DEEPEST_KEY and "[]" not in path:
            self.shape.update(_of_value(path, str(value)))

    @cached_property
    def folded(self) -> str:
        """This is its text in lower case. Of JSON, only the strings count."""
        return composed("\n".join(self._prose).casefold())

    @cached_property
    def word_counts(self) -> Counter[str]:
        """These are its words, without numbers."""
        pieces = self.folded.split()
        # Most pieces are words as they stand, and Unicode's rules are slow to say so.
        plain = [one for one in pieces if one.isascii() and one.isalpha()]
        rest = " ".join(one for one in pieces if not (one.isascii() and one.isalpha()))
        return Counter(plain + [word for word in words_in(rest) if not word[0].isdigit()])

    @cached_property
    def all(self) -> set[Trait]:
        """These are all of its traits."""
        prose = "\n".join(self._prose)
        marks = [Trait("mark", name) for name, mark in _MARKS.items() if mark.search(prose)]
        words = [Trait("word", word) for word in self.word_counts]
        return {*self.shape, *marks, *words}


def _of_calls(steps: Sequence[Step]) -> Iterator[Trait]:
    called = set()
    for step in steps:
        for call in step.calls:
            yield Trait("tool", call.name)
            if call.crashed:
                yield Trait("tool", call.name, "with a crash")
            if (step.turn, step.attempt, call.name) in called:
                yield Trait("tool", call.name, _AGAIN)
            called.add((step.turn, step.attempt, call.name))
            if isinstance(call.arguments, dict):
                yield from (Trait("argument", call.name, key) for key in call.arguments)


def _json_answer(text: str) -> Found | None:
    """Finds the object or array that a text answers with, and does not only quote."""
    if "{" not in text and not text.startswith(("[", "```")):
        return None
    try:
        found = find_json(text)
    except NoJson:
        return None
    share = (found.end - found.start) / len(text)
    if not isinstance(found.value, dict | list) or (share < 1 and not holds_an_object(found.value)):
        return None
    return found if found.start == 0 or found.end == len(text) or share > 0.5 else None


def _of_value(path: str, text: str) -> Iterator[Trait]:
    if len(text) <= _LONGEST_VALUE and (value := text.strip(" .!*\"'`[]。").casefold()):
        yield Trait("value", path, value)


def _of_script(text: str) -> Iterator[Trait]:
    """Yields the script of nearly all of the first letters, which starts their names in Unicode."""
    start = text.lstrip()[:_CHARACTERS_FOR_A_SCRIPT]
    if start.isascii():
        yield from [Trait("script", "Latin")] if _LETTER.search(start) else []
        return
    scripts = Counter(map(_script_of, _LETTER.findall(start)))
    for script, letters in scripts.most_common(1):
        if letters >= _SHARE_OF_A_SCRIPT * scripts.total():
            yield Trait("script", script)


@cache
def _script_of(letter: str) -> str:
    script = unicodedata.name(letter, "another").partition(" ")[0]
    return "CJK" if script in _SCRIPTS_OF_JAPANESE else script.title()


def _causes(trait: Trait) -> list[Trait]:
    """Returns the traits that cannot change without this one."""
    if trait.kind == "argument" or (trait.kind == "tool" and trait.detail):
        return [Trait("tool", trait.name)]
    if trait.kind in ("key", "type", "value"):
        return [JSON, *([] if trait.kind == "key" else [Trait("key", trait.name)])]
    of_forms = {JSON: [BARE_JSON, FENCED], BARE_JSON: [FENCED], MIXED: [JSON]}
    return [FENCED] if trait == Trait("mark", "a code block") else of_forms.get(trait, [])


def _paths_around(trait: Trait) -> list[str]:
    """Returns the paths of JSON whose key or type cannot change without this trait."""
    if trait.kind not in ("key", "type", "value"):
        return []
    outer = [trait.name[: mark.start()] for mark in _INSIDE_A_PATH.finditer(trait.name)]
    return [*outer, *([""] if trait.name else []), *([trait.name] if trait.kind == "value" else [])]


def worth_telling(changed: dict[Trait, bool]) -> dict[Trait, bool]:
    """Returns the changes that explain the rest, in their order. True stands for a gain."""
    gained = {place_of(trait) for trait, is_gain in changed.items() if is_gain}
    lost = {place_of(trait) for trait, is_gain in changed.items() if not is_gain}
    replaced = gained & lost
    paths = {trait.name for trait in changed if trait.kind in ("key", "type")}
    of_values = {word for one in changed if one.kind == "value" for word in words_in(one.detail)}

    def is_told(trait: Trait) -> bool:
        if trait.kind == "script":  # A text may be too short or too mixed to have one.
            return changed[trait] and "script" in replaced
        if trait.kind == "result":
            others = (one for one in changed if one[:2] == trait[:2])
            return not any(is_inside(trait.detail, one.detail) for one in others)
        if trait.kind == "word":
            return trait.name not in of_values and "script" not in replaced
        if trait.kind == "type" and not changed[trait] and place_of(trait) in replaced:
            return False
        return paths.isdisjoint(_paths_around(trait)) and changed.keys().isdisjoint(_causes(trait))

    told = list(filter(is_told, changed))
    told.sort(key=lambda trait: (KINDS.index(trait.kind), trait.kind == "value" and changed[trait]))
    return {trait: changed[trait] for trait in told}


def place_of(trait: Trait) -> object:
    """Returns what traits share if one takes the other's place, as two values at a path do."""
    if trait.kind == "script":
        return trait.kind
    return (trait.kind, trait.name) if trait.kind in ("type", "value") else trait


def phrase(trait: Trait, *, is_gain: bool, of_one: bool) -> str:
    """Says that one answer, or several, gained or lost a trait: "no longer calls get_order"."""
    when = "now" if is_gain else "no longer"
    if trait.kind in ("form", "script", "length"):
        state = f"in {trait.name} script" if trait.kind == "script" else trait.name
        return f"{'is' if of_one else 'are'} {when} {state}"
    at = f" at `{trait.name}`" if trait.name else ""
    verb_of_one, verb, rest = {
        "tool": ("calls", "call", f"{trait.name} {trait.detail}".rstrip()),
        "argument": ("passes", "pass", f"`{trait.detail}` to {trait.name}"),
        "result": ("gets", "get", f"`{trait.detail}` from {trait.name}"),
        "key": ("has", "have", f"the key `{trait.name}`"),
        "type": ("has", "have", f"a JSON {trait.detail}{at or ' at the top'}"),
        "value": ("says", "say", f'"{trait.detail}"{at}'),
        "mark": ("has", "have", trait.name),
        "word": ("has", "have", f'the word "{trait.name}"'),
    }[trait.kind]
    return f"{when} {verb_of_one if of_one else verb} {rest}"


class Departure(Stored):
    """One case's answer has gained a trait, or lost it. Blame searches for the cause."""

    id: str
    trait: tuple[Kind, str, str]
    is_gain: bool
    length: int
    """This is midway between the old and new lengths by ratio, so a nudge does not cross it."""
    is_of_suite: bool

    def shows_in(self, sample: Traits) -> bool:
        """Says whether a sample departs in this way. Of a cut one, only some traits are known."""
        trait = Trait(*self.trait)
        if trait.kind == "length":
            return (sample.length > self.length) == (trait == LONGER)
        return (trait in sample.all) == self.is_gain and (trait.kind == "tool" or not sample.is_cut)
