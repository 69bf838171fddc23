"""Finds the inputs that a case gives, but that reach neither the model nor a check."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._checks.assertions.base import Assertion
from .._models.providers import provider_type
from .._util.errors import InputError, some_of
from .._util.jsondata import dump, shorten
from .assertions import any_reads_every_var, marked_texts
from .case import Case
from .case_files import WrittenCase
from .layout import SETTINGS_FILE
from .suite import Suite

# Python's `format`, LangChain and JavaScript's `${name}` write a placeholder like this.
SINGLE_BRACES = re.compile(r"\{\s*(\w[\w -]{0,80}?)\s*\}")
_NAME_IN_DOUBLE_BRACES = re.compile(r"\{\{-?\s*(?:vars\.)?(\w+)")
_NAMES_A_MODEL = re.compile(r"\s*---\s*\n(?:(?!---).*\n)*?model:")
_QUOTED_LENGTH = 60


@dataclass
class _PromptUse:
    """Describes what some prompt files, and the files that they include, take from a case."""

    variables: set[str] = field(default_factory=set)
    braces: dict[str, str] = field(default_factory=dict)
    """For each name in single braces, in its plain form, this says how and where it is written."""
    with_settings: list[str] = field(default_factory=list)
    """These files start with front matter that names a model, which is hardly meant for it."""


def plain_name(name: str) -> str:
    """Drops case and separators, which a name in single braces may have otherwise than its var."""
    return re.sub(r"[\s_-]", "", name.casefold())


def _use_of(suite: Suite, file_names: list[str]) -> _PromptUse:
    use = _PromptUse()
    files = suite.prompts.files(file_names)
    if not files.is_whole:
        use.variables.add("vars")  # A file that cannot be looked into may use any of them.
    for name, source in files.texts.items():
        templates = suite.prompts.templates
        use.variables |= templates.variables(source)
        if _NAMES_A_MODEL.match(source):
            use.with_settings.append(name)
        for line, text in templates.plain_lines(source):
            for match in SINGLE_BRACES.finditer(text):
                use.braces.setdefault(plain_name(match[1]), f"{match[0]} in {name}:{line}")
    return use


def _variants_may_use(suite: Suite) -> set[str]:
    """Returns the names that the other variants use, with `vars` if they may use any."""
    file_names = []
    for tables in suite.settings.variants.values():
        provider = tables.get("model", {}).get("provider")
        if provider and provider_type(provider).takes_vars:
            return {"vars"}
        prompt = tables.get("prompt", {})
        file_names += [prompt[key] for key in ("system", "user", "correction") if prompt.get(key)]
    return _use_of(suite, file_names).variables


class UnusedInputs:
    """Looks at each case of a suite in turn, and gathers warnings about them all."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._prompts = _use_of(suite, suite.prompts.file_names)
        self._used_elsewhere = suite.own.variables | _variants_may_use(suite)
        if suite.model.provider.takes_vars or any_reads_every_var(suite.own.specs):
            self._used_elsewhere.add("vars")
        self._unused: dict[str, WrittenCase] = {}
        """For each var that nothing uses, this is the first case with it."""
        self._doubtful_braces: dict[str, str] = {}
        self._literal_templates: list[str] = []

    def look_at(self, written: WrittenCase) -> None:
        """Raises InputError if the model would surely get braces in place of the case's value."""
        case = written.case
        requests = case.as_requests() or [case]
        names = {name: None for request in requests for name in request.vars}
        if case.current_config is not None and "currentconfig" in self._prompts.braces:
            names["currentConfig"] = None
        if not names:
            return

        assertions = [one for _, one in case.assertions_by_turn]
        used_by_checks = self._used_elsewhere | self._read_by(assertions, set(names), written)
        if "vars" in self._prompts.variables:
            return
        for name in names:
            if name in self._prompts.variables:
                continue
            is_unused = name not in used_by_checks and "vars" not in used_by_checks
            braces = self._prompts.braces.get(plain_name(name))
            # A check's var may well stand in braces, as in "Answer with `Label: {label}`".
            if braces and (is_unused or self._sends_nothing(requests[0])):
                raise InputError(_braces_message(braces, name))
            if braces:
                self._doubtful_braces[name] = braces
            elif is_unused and not name.startswith("_"):
                self._unused.setdefault(name, written)

    def _read_by(
        self, assertions: list[Assertion], names: set[str], written: WrittenCase
    ) -> set[str]:
        """Returns the vars that a case's own assertions read, and notes those that only seem to."""
        read = {"vars"} if any_reads_every_var(assertions) else set()
        for assertion in assertions:
            for text, is_template in marked_texts(assertion, None):
                if is_template:
                    read |= self._suite.assertion_templates.variables(text)
                elif is_template is None and names & set(_NAME_IN_DOUBLE_BRACES.findall(text)):
                    quoted = shorten(text, _QUOTED_LENGTH)
                    self._literal_templates.append(f"{written.where} ({quoted!r})")
        return read

    def _sends_nothing(self, request: Case) -> bool:
        """Says whether the model would get the same messages for this case as for any other."""
        if self._suite.model.provider.takes_vars:
            return False
        if request.prompt or request.history or request.attachments:
            return False
        return self._prompts.variables.isdisjoint([*request.vars, "currentConfig"])

    def warnings(self) -> Iterator[str]:
        """Yields what is doubtful about the cases so far."""
        for name in self._prompts.with_settings:
            yield (
                f"The model gets the front matter of {name} as text. Put it between {{# and #}}, "
                "or start the file with {##} if it is meant to be sent."
            )
        for name, braces in self._doubtful_braces.items():
            yield _braces_message(braces, name)
        if self._literal_templates:
            yield (
                f"A check takes a var's name in braces as plain text, in "
                f'{some_of(self._literal_templates)}. Add "template": true to fill the var in, '
                'or "template": false if the braces are meant. A spreadsheet says that in a column '
                "`__template`."
            )
        # Under a variant, the prompts that it replaces are out of sight.
        if self._suite.variant is None:
            yield from self._unused_warnings()

    def _unused_warnings(self) -> Iterator[str]:
        columns = {}
        others = []
        for name, written in self._unused.items():
            if written.is_row:
                columns[name] = f"{name!r} ({written.where})"
            else:
                others.append(f"{name!r} ({written.where})")
        if columns:
            header = dump(next(iter(columns)))
            yield (
                f"No prompt file or check uses the column {some_of(list(columns.values()))}. "
                f'Under [columns] in {SETTINGS_FILE}, {header} = "" leaves a column out, and '
                f'{header} = "id" names the rows by it. '
                "A {{ name }} within a row's own text is not filled in."
            )
        if others:
            yield (
                f"No prompt file or check uses the var {some_of(others)}. A case's own prompt is "
                "no template. If such a var is only a note, start its name with an underscore."
            )


def _braces_message(braces: str, name: str) -> str:
    filled_in = f"{{{{ {name} }}}}" if name.isidentifier() else f"{{{{ vars[{name!r}] }}}}"
    return (
        f"The model gets {braces} as it is written, and not the value of {name!r}. "
        f"Write {filled_in}, or put the braces between {{% raw %}} and {{% endraw %}}."
    )
