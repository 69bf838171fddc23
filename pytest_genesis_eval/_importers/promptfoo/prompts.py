"""Turns promptfoo's prompts into template files, and into what each case sends beside them.

In promptfoo, a prompt that loops over `_conversation` makes its tests turns of a chat.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..._suite.file_values import literal
from ..._util.errors import InputError
from ..._util.jsondata import brief
from ..draft import Draft, DraftCase, DraftMessage, Unsupported, slug
from .nunjucks.template import Translation, Translator
from .prompt_sources import Chat, Prompt, prompts_in, read_chat
from .source import Source, listed
from .tests import ImportedTest

PromptTable = dict[str, str]
"""A `[prompt]` table of genesis.toml, which names the file of each part of a chat."""

_Chats = dict[int, Chat]
"""These are a prompt's chats, by the position of each test for which it can be rendered."""
_CONVERSATION = "_conversation"
_LOOP = re.compile(
    r"\{%-?\s*for\s+(?P<item>\w+)\s+in\s+_conversation\s*-?%\}(?P<body>.*?)\{%-?\s*endfor\s*-?%\}",
    re.DOTALL,
)


@dataclass
class _Parts:
    """A prompt, divided between the suite's files and its cases."""

    templates: dict[str, Translation] = field(default_factory=dict)
    """These are the templates of the system's and the user's message, where there is one."""
    examples: list[DraftMessage] = field(default_factory=list)
    rest: _Chats = field(default_factory=dict)
    """Here `earlier` has only the messages that neither a template nor `examples` gives."""


class PromptImporter:
    """Adds a config's prompts to a draft that already has the cases of its tests."""

    def __init__(self, tests: list[ImportedTest], source: Source) -> None:
        self._tests = tests
        self._source = source
        self._draft = source.draft
        self._translator = Translator([test.values for test in tests], source.jinja)
        self._in_the_cases: _Chats = {}
        self.tables: dict[str, PromptTable] = {}
        """This has the `[prompt]` table of each prompt, by its name."""
        self.variables: set[str] = set()
        """The templates that are written read these vars."""
        self.is_conversation = False
        self.has_a_chat = False

    def add_all(self, prompts: Any) -> None:
        """Adds the prompts of a config's `prompts`. If none can be, it raises an InputError."""
        if isinstance(prompts, dict):  # This older form gives each prompt's label.
            prompts = [{"raw": raw, "label": label} for raw, label in prompts.items()]
        for written in listed(prompts):
            self._add_entry(written if isinstance(written, dict) else {"raw": written})
        if not self.tables:
            notes = dict.fromkeys(self._draft.notes)
            raise InputError("\n".join(["no prompt can be imported.", *notes]))
        # As a variant, a prompt must turn off the parts that the suite's has and it lacks.
        first_table = next(iter(self.tables.values()))
        for table in self.tables.values():
            table.update(dict.fromkeys(first_table.keys() - table.keys(), ""))

    def _add_entry(self, entry: dict[str, Any]) -> None:
        for key in entry.keys() - {"raw", "id", "label"}:
            self._draft.note(f"The key {key!r} of a prompt is left out.")
        written = entry.get("raw") or entry["id"]
        try:
            prompts = list(prompts_in(written, self._source))
        except Unsupported as error:
            self._draft.note(f"The prompt {brief(written)} is left out: it is {error}.")
            return
        for text, label in prompts:
            try:
                self._add(text, label or entry.get("label", ""))
            except Unsupported as error:
                where = "" if text == written else f" in {written}"
                self._draft.note(f"The prompt {brief(text)}{where} is left out: it is {error}.")

    def _add(self, text: str, label: str) -> None:
        """Adds one prompt, or raises Unsupported before it has added anything."""
        is_conversation = _CONVERSATION in text
        if self.tables and is_conversation != self.is_conversation:
            raise Unsupported(f"unlike the first prompt in its use of {_CONVERSATION}")
        prompt = Prompt(without_the_loop(text) if is_conversation else text, self._source)
        chats, losses = self._chats_of(prompt)
        parts = self._divide(prompt, chats)
        self._check_cases_can_hold(parts.rest, is_conversation)

        name = f"prompt-{len(self.tables) + 1}"
        if slug(label):
            name += f"-{slug(label)}"
        if "user" not in parts.templates:
            parts.templates["user"] = self._request_as_a_var(name, chats)
        self.tables[name] = self._write_files(name, parts)
        self._fill_in_cases(name, parts, losses)
        self.is_conversation = is_conversation

    def _chats_of(self, prompt: Prompt) -> tuple[_Chats, dict[int, str]]:
        """Returns what promptfoo sends for each test, and the reason for each that we cannot."""
        chats, losses = {}, {}
        for position, test in enumerate(self._tests):
            try:
                rendered = prompt.render(test.values)
                chats[position] = read_chat(rendered, self._draft.note)
                self.has_a_chat |= chats[position].request != rendered
            except Unsupported as error:
                losses[position] = str(error)
        if not chats:
            raise Unsupported(losses[0])
        return chats, losses

    def _divide(self, prompt: Prompt, chats: _Chats) -> _Parts:
        """Puts into the suite's files as much of the chats as those can give exactly."""
        *earlier, (_, last_template) = prompt.message_templates()
        parts = _Parts()
        covered = 0
        if earlier and earlier[0][0] in ("system", "developer"):
            texts = {position: _system_text(chat) for position, chat in chats.items()}
            system = self._template_that_gives(texts, earlier[0][1])
            if system:
                parts.templates["system"] = system
                covered = 1
        requests = {position: chat.request for position, chat in chats.items()}
        user = self._template_that_gives(requests, last_template)
        if user:
            parts.templates["user"] = user

        for _, template in earlier[covered:]:
            example = _example_at(covered, template, chats)
            if example is None:
                break
            parts.examples.append(example)
            covered += 1
        for position, chat in chats.items():
            parts.rest[position] = Chat(chat.earlier[covered:], chat.request, chat.files)
        return parts

    def _template_that_gives(self, texts: dict[int, Any], nunjucks: str) -> Translation | None:
        """Translates a message's template, if the result gives these texts for these tests."""
        with suppress(Unsupported, InputError):
            translation = self._translator.translate(self._source.template(nunjucks))
            for position, text in texts.items():
                values = self._tests[position].values | translation.new_vars[position]
                if self._source.as_a_suite_renders(translation.text, values) != text:
                    return None
            return translation
        return None

    def _check_cases_can_hold(self, rest: _Chats, is_conversation: bool) -> None:
        """Raises Unsupported unless the messages and files fit the cases, which variants share."""
        if is_conversation and any(chat.earlier or chat.files for chat in rest.values()):
            raise Unsupported(
                f"a chat with {_CONVERSATION} whose other messages vary from test to test"
            )
        for position, chat in rest.items():
            held = self._in_the_cases.get(position, chat)
            if (held.earlier, held.files) != (chat.earlier, chat.files):
                raise Unsupported(
                    "a chat that needs another history, or other files, in the cases than the "
                    "first prompt does. Import it as a suite of its own"
                )

    def _request_as_a_var(self, name: str, chats: _Chats) -> Translation:
        """Returns a template that only prints the last message, which each case then holds."""
        variable = f"prompt_{len(self.tables) + 1}_message"
        new_vars: list[dict[str, Any]] = [{} for _ in self._tests]
        for position, chat in chats.items():
            new_vars[position][variable] = chat.request
        note = (
            f"No template gives the last message of {name} for every test, "
            f"so each case has that message in the var {variable}."
        )
        return Translation(f"{{{{ {variable} }}}}", new_vars, [note])

    def _write_files(self, name: str, parts: _Parts) -> PromptTable:
        table = {}
        for role, template in parts.templates.items():
            table[role] = f"prompts/{name}-{role}.md"
            self._draft.files[table[role]] = template.text + "\n"  # Jinja drops one at the end.
            self._draft.notes += template.notes
            self.variables |= self._source.jinja.variables(template.text)
        if parts.examples:
            table["examples"] = f"prompts/{name}-examples.json"
            text = json.dumps(parts.examples, indent=2, ensure_ascii=False)
            self._draft.files[table["examples"]] = text + "\n"
        return table

    def _fill_in_cases(self, name: str, parts: _Parts, losses: dict[int, str]) -> None:
        for position, test in enumerate(self._tests):
            for template in parts.templates.values():
                for variable, value in template.new_vars[position].items():
                    test.case["vars"][variable] = literal(value)
                if position in losses:  # Even a skipped case must be one that can be rendered.
                    for variable in sorted(self._source.jinja.variables(template.text)):
                        test.case["vars"].setdefault(variable, "")
            if position in losses:
                test.losses.append(f"{name}, which is here {losses[position]}")
            elif position not in self._in_the_cases:
                self._in_the_cases[position] = parts.rest[position]
                self._add_history_and_files(name, test, parts.rest[position])

    def _add_history_and_files(self, name: str, test: ImportedTest, chat: Chat) -> None:
        if chat.earlier:
            test.case["history"] = [
                {**message, "content": literal(message["content"])} for message in chat.earlier
            ]
            if chat.earlier[-1]["role"] == "tool":
                # Without a prompt, the model would go on from that result and get no request.
                test.case["prompt"] = literal(chat.request)
            self._draft.note(f"The messages of {name} that vary are in each case's history.")
        if chat.files:
            test.case["attachments"] = [self._draft.attach(*file) for file in chat.files]
            test.forget_files_in_vars()
            self._draft.note("A message's images and PDFs are attachments, sent before its text.")


def _example_at(index: int, template: str, chats: _Chats) -> DraftMessage | None:
    """Returns the message at this place of every chat, if it comes out just as it is written."""
    found = [chat.earlier[index] for chat in chats.values() if index < len(chat.earlier)]
    if len(found) < len(chats) or any(message != found[0] for message in found):
        return None
    is_about_a_tool = found[0]["role"] == "tool" or "toolCalls" in found[0]
    return found[0] if found[0]["content"] == template and not is_about_a_tool else None


def _system_text(chat: Chat) -> str | None:
    """Returns the text of the system message that a chat starts with, if it does."""
    if chat.earlier and chat.earlier[0]["role"] == "system":
        return chat.earlier[0]["content"]
    return None


def without_the_loop(prompt: str) -> str:
    """Returns a JSON chat without its loop over the earlier turns, which we send by ourselves."""
    loop = _LOOP.search(prompt)
    roles = re.findall(r'"role"\s*:\s*"(\w+)"', loop["body"]) if loop else []
    if (
        loop is None
        or roles != ["user", "assistant"]
        or f"{loop['item']}.output" not in loop["body"]
    ):
        raise Unsupported("a use of _conversation other than sending each earlier turn")
    rest = prompt[: loop.start()] + prompt[loop.end() :]
    if _CONVERSATION in rest or not rest.lstrip().startswith(("[", "- role:")):
        raise Unsupported(f"a prompt with {_CONVERSATION} that is more or less than a chat")
    return rest


def join_into_conversations(draft: Draft, tests: list[ImportedTest]) -> None:
    """Makes the draft's cases, which are those of these tests, turns of conversations."""
    conversations: dict[str, list[ImportedTest]] = {}
    for test in tests:
        conversations.setdefault(test.conversation_id, []).append(test)
    draft.cases = [_joined(name, turns, draft) for name, turns in conversations.items()]
    draft.note("The prompt reads _conversation, so the tests became the turns of conversations.")


def _joined(name: str, tests: list[ImportedTest], draft: Draft) -> DraftCase:
    cases = [test.case for test in tests]
    joined: DraftCase = {"id": draft.unique(slug(name) or "conversation")}
    tags = [tag for case in cases for tag in case.get("tags", [])]
    if tags:
        joined["tags"] = list(dict.fromkeys(tags))
    joined["turns"] = [{"vars": case["vars"], "assert": case["assert"]} for case in cases]

    # A turn may go unchecked, as long as some other turn is checked and nothing is lost.
    with_losses = [test.case for test in tests if test.losses]
    if with_losses or not any(case["assert"] for case in cases):
        joined["skip"] = (with_losses or cases)[0]["skip"]
    return joined
