"""Finds, reads and checks all of a suite's cases, before any call is paid for.

It warns of the files that seem to hold cases but are not read.
"""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._checks.assertions.types.command import RunsCommand
from .._records.labels import usual_spellings
from .._util.errors import InputError, some_of
from .._util.files import shown
from .._util.jsondata import shorten
from .._util.secrets import redact
from .case import Case
from .case_files import WrittenCase, first_problems, read_cases
from .functions import file_in_id, function_files
from .layout import CASE_SUFFIXES, INCLUDED_SUFFIXES, SETTINGS_FILE, candidate_files
from .signatures import Signature, Signatures
from .suite import Suite
from .task import Task
from .unused_inputs import UnusedInputs
from .written_suite import WrittenSuite

_OTHER_FORMAT = re.compile(
    r".*\.(jsonc|json5|jsonlines|tab|ldjson|xls|xlsm|xlsb|ods|numbers|parquet"
    r"|(json|jsonl|ndjson|ya?ml|csv|tsv)(\.txt|\.gz|\.zip|\s+))",
    re.IGNORECASE,
)
_OF_NODE = re.compile(r"(package(-lock)?|[jt]sconfig(\.\w+)?)\.json|pnpm-(lock|workspace)\.yaml")
_KEY_OF_A_CHECK = re.compile(rb'(^[ \t-]*|")(assert|expectedResult)"?\s*:', re.MULTILINE)
# Other tools' files have a key `assert` too, but no `type` in it.
_KEY_OF_A_TYPE = re.compile(rb'\btype"?\s*:|\bexpectedResult\b')

# Each of these is a warning about the files that stand in its braces.
_NOT_INCLUDED = (
    f"Not read: {{}}. To run such a file's cases, name it in `include` in {SETTINGS_FILE}. "
    "If it has none, start its name with an underscore."
)
_UNKNOWN_FORMAT = (
    f"Not read: {{}}. Cases are read from files that end in {', '.join(CASE_SUFFIXES)}. "
    "Save such a file as one of those, or start its name with an underscore."
)
_A_DEPENDENCY = (
    "Not read, since `depends_on` matches: {}. To run such a file's cases, name it in `include`. "
    "If it has none, give its exact name in `depends_on`."
)
_NAMED_BY_A_CASE = (
    "Not run, since a case uses it as data or as part of a workspace: {}. "
    "If such a file is only data, start its name with an underscore."
)
_OTHER_SHEET = (
    "Not read, since it has no column that the suite uses: {}. If such a sheet holds no cases, "
    "hide it, or start its name with an underscore."
)
_ALL_EXCUSED = (
    "Every case in {} has one word in `skip` or `xfail`, which is taken as a reason. "
    "Where that word means no, write FALSE or nothing. Otherwise give the reason in more words."
)
_DANGLING = "Not read, since the link leads nowhere: {}. Mend such a link, or delete it."
_EMPTY = "No cases in {}. Fill such a file in, or delete it."
_TITLE_TEXT_LENGTH = 80


@dataclass
class FoundCases:
    """Holds the cases of each sound file of a suite as they are written, and the others' faults."""

    cases: dict[Path, list[WrittenCase]] = field(default_factory=dict)
    errors: dict[Path, str] = field(default_factory=dict)
    named: set[Path] = field(default_factory=set)
    """The settings or a case name these files and folders, which hold no cases."""
    function_files: list[Path] = field(default_factory=list)
    """These have test functions that are cases."""
    warnings: list[str] = field(default_factory=list)
    files_by_warning: dict[str, list[str]] = field(default_factory=dict)

    def warn(self, warning: str, path: Path) -> None:
        """Adds a file to those that a warning names."""
        self.files_by_warning.setdefault(warning, []).append(shown(path))

    def expect_functions(self, case_ids: Iterable[str], folder: Path) -> None:
        """Adds to `function_files` those in which a baseline or a ref had one of these cases."""
        for file in sorted({file_in_id(case_id) or "" for case_id in case_ids} - {""}):
            if folder / file not in self.function_files and (folder / file).is_file():
                self.function_files.append(folder / file)


def find_cases(suite: WrittenSuite) -> FoundCases:
    """Reads every case file of a suite. A faulty file goes into `errors`, and nothing is raised."""
    found = FoundCases()
    others = []
    for path in candidate_files(suite.folder, suite.named_paths):
        if path in suite.included_paths:
            _read(path, suite, found)
        elif path.suffix.lower() not in CASE_SUFFIXES:
            others.append(path)
        elif path not in suite.dependency_paths or _is_a_case_file_too(path, suite, found):
            _read(path, suite, found)

    _drop_what_cases_name(found)
    for path, cases in found.cases.items():
        if not cases:
            found.warn(_EMPTY, path)
        elif _is_full_of_one_word_reasons([one.case for one in cases]):
            found.warn(_ALL_EXCUSED, path)
    for path in others:
        warning = _warning_about_other(path)
        if warning and not _is_named(path, found):
            found.warn(warning, path)
    found.named |= suite.named_paths
    found.function_files = function_files(suite.folder, found.named)
    # There is one warning for each reason, however many files it applies to.
    found.warnings = [text.format(some_of(files)) for text, files in found.files_by_warning.items()]
    return found


def _read(path: Path, suite: WrittenSuite, found: FoundCases) -> None:
    try:
        read = read_cases(path, suite, found.named)
    except InputError as error:
        if not _OF_NODE.fullmatch(path.name):
            found.errors[path] = str(error)
        return
    found.cases[path] = read.cases
    if read.unread_sheets:
        found.files_by_warning.setdefault(_OTHER_SHEET, []).extend(read.unread_sheets)


def _has_own_checks(case: Case) -> bool:
    return bool(case.assertions or case.expected_result or case.turns)


def _is_full_of_one_word_reasons(cases: list[Case]) -> bool:
    """A column of yes and no looks like this, in a language whose word for no we do not know."""
    reasons = [case.skip or case.xfail or "" for case in cases]
    return len(cases) > 1 and all(len(reason.split()) == 1 for reason in reasons)


def _has_inputs(case: Case) -> bool:
    return bool(case.prompt or case.vars or case.history)


def _checks_every_case(suite: WrittenSuite) -> bool:
    settings = suite.settings
    is_scored = settings.scoring.label is not None or settings.scoring.intent == "llm"
    return bool(settings.assertions or settings.reply_schema or settings.preset or is_scored)


def _is_a_case_file_too(path: Path, suite: WrittenSuite, found: FoundCases) -> bool:
    """Says whether a pattern in `depends_on` has taken in a case file, and warns if it may have.

    An application's own `prompt: ...` reads as a case, as does any row of its tables.
    """
    try:
        cases = read_cases(path, suite, set()).cases
    except InputError:
        return _is_a_faulty_case_file(path, found)
    if any(_has_own_checks(one.case) for one in cases):
        return True
    if not any(_has_inputs(one.case) for one in cases):
        return False
    is_a_list = len(cases) > 1 and not cases[0].is_row
    if is_a_list and _checks_every_case(suite):
        return True
    found.warn(_A_DEPENDENCY, path)
    return False


def _is_a_faulty_case_file(path: Path, found: FoundCases) -> bool:
    """Says whether a file that cannot be read as cases has a check, and warns if it may have."""
    content = path.read_bytes()
    check = _KEY_OF_A_CHECK.search(content)
    if check is None:
        return False
    if _KEY_OF_A_TYPE.search(content, check.start()):
        return True
    found.warn(_A_DEPENDENCY, path)
    return False


def _is_named(path: Path, found: FoundCases) -> bool:
    return not found.named.isdisjoint((path, *path.parents))


def _drop_what_cases_name(found: FoundCases) -> None:
    """A file that was read as cases may have turned out to be a case's data or workspace."""
    if not found.named:
        return
    for path in [*found.cases, *found.errors]:
        if _is_named(path, found):
            found.errors.pop(path, None)
            if any(_has_own_checks(one.case) for one in found.cases.pop(path, [])):
                found.warn(_NAMED_BY_A_CASE, path)


def _warning_about_other(path: Path) -> str | None:
    if path.suffix.lower() in INCLUDED_SUFFIXES:
        return _NOT_INCLUDED
    if _OTHER_FORMAT.fullmatch(path.name):
        return _UNKNOWN_FORMAT
    if not path.suffix and not path.exists():  # It may have led to a folder of cases.
        return _DANGLING
    return None


def unnamed_title(where: str, text: str) -> str:
    """Returns what messages call a case that has no id of its own."""
    return f'{where} "{shorten(redact(text), _TITLE_TEXT_LENGTH)}"'


@dataclass(frozen=True)
class Entry:
    """A case that is ready to run, and where it is written."""

    task: Task
    file: str
    """The path of the case's file, from the project's root."""
    line: int
    signature: Signature
    written: WrittenCase | None = None
    """A test function has none."""

    @property
    def place(self) -> str | None:
        """A case without an id of its own is called by this, such as `tickets.csv:4`."""
        return None if self.written is None or self.written.is_named else self.written.short_where

    @property
    def title(self) -> str:
        """Messages call the case this. An id that is a hash would tell a person nothing."""
        return unnamed_title(self.place, self.signature.text) if self.place else self.task.id


@dataclass
class Contents(FoundCases):
    """What a suite's folder holds, with the cases of each sound file ready to run."""

    files: dict[Path, list[Entry]] = field(default_factory=dict)
    """One of the `function_files` is here once pytest has collected it."""
    uncollected_classes: list[str] = field(default_factory=list)
    """A node id has made pytest pass over these, such as `test_shop.py::TestRefund`."""

    @property
    def entries(self) -> list[Entry]:
        """The cases of all the sound files, in order."""
        return [entry for entries in self.files.values() for entry in entries]

    @property
    def uncollected_files(self) -> list[Path]:
        """These have test functions that are cases, but nothing has listed those."""
        return [path for path in self.function_files if path not in self.files]

    def cannot_list(self, case_id: str, folder: Path) -> bool:
        """Says whether an id is of a test function whose file or class pytest has not collected."""
        file = file_in_id(case_id)
        if file is None:
            return False
        is_in_such_a_class = any(case_id.startswith(f"{one}::") for one in self.uncollected_classes)
        return is_in_such_a_class or folder / file in self.uncollected_files


def read_contents(suite: Suite) -> Contents:
    """Read every case file of a suite. A faulty file goes into `errors`, and nothing is raised."""
    contents = Contents(**vars(find_cases(suite)))
    _prepare_files(suite, contents)
    _spell_labels_alike(suite, contents)
    # What a schema refers to is no case file; only now have the cases' own schemas been read.
    for path in suite.schemas.referenced_files:
        contents.errors.pop(path, None)
    if suite.model.provider.is_absent and not (contents.cases or contents.function_files):
        contents.warnings.append(f"{SETTINGS_FILE} has no [model], and no test takes `genesis`.")
    return contents


def _prepare_files(suite: Suite, contents: Contents) -> None:
    """Put each file into `contents.files`, or into `contents.errors` if any case is faulty."""
    first_by_id: dict[str, WrittenCase] = {}
    signatures = Signatures(suite)
    unused_inputs = UnusedInputs(suite)
    for path, cases in contents.cases.items():
        entries = []
        problems = []
        for written in cases:
            try:
                _claim_id(written, first_by_id)
                if not written.case.skip:
                    unused_inputs.look_at(written)
                entries.append(_prepare(suite, signatures, written))
            except InputError as error:
                # An id that is a hash would tell a person nothing.
                name = f"case {written.id!r}: " if written.is_named else ""
                problems.append(f"{written.where}: {name}{error}")
        if problems:
            contents.errors[path] = first_problems(problems)
        else:
            contents.files[path] = entries
    contents.warnings += unused_inputs.warnings()
    contents.warnings += _timeout_warnings(contents)


def _spell_labels_alike(suite: Suite, contents: Contents) -> None:
    """Gives one spelling to labels that their check takes as equal. The checks stay as written."""
    labels = [entry.task.label for entry in contents.entries if entry.task.label]
    usual = usual_spellings(labels, in_any_case=suite.own.label_in_any_case)
    for entries in contents.files.values():
        for position, entry in enumerate(entries):
            label = entry.task.label
            if label and usual[label] != label:
                entries[position] = replace(entry, task=replace(entry.task, label=usual[label]))


def _timeout_warnings(contents: Contents) -> list[str]:
    """Warn once of each timeout that is meant in milliseconds, at the first case that has it."""
    where_by_warning: dict[str, str] = {}
    for entry in contents.entries:
        for check in entry.task.checks:
            if isinstance(check.spec, RunsCommand) and check.spec.timeout_warning:
                where = f"{entry.file}:{entry.line}"
                where_by_warning.setdefault(check.spec.timeout_warning, where)
    return [f"{where}: {warning}" for warning, where in where_by_warning.items()]


def _claim_id(written: WrittenCase, first_by_id: dict[str, WrittenCase]) -> None:
    """Record that this case has its id, or raise an InputError if an earlier case has it."""
    earlier = first_by_id.get(written.id)
    if earlier is not None:
        shared = "id" if written.case.id else "id, made from its name or inputs"
        raise InputError(f"{earlier.where} has the same {shared}. Give one of them another.")
    first_by_id[written.id] = written


def _prepare(suite: Suite, signatures: Signatures, written: WrittenCase) -> Entry:
    folder = written.path.parent
    task = suite.prepare(written.case, written.id, folder)
    if not (task.case.skip or has_any_check(task) or suite.settings.gate.behaviour == "block"):
        raise InputError(
            "nothing checks its answer. Add an assert, an expectedResult or a schema, "
            'or set gate.behaviour = "block".'
        )
    path_in_suite = written.path.parts[len(suite.folder.parts) :]
    file = posixpath.normpath(posixpath.join(suite.name, *path_in_suite))
    signature = signatures.of(written.case, folder, task)
    return Entry(task, file, written.line, signature, written)


def has_any_check(task: Task) -> bool:
    """Says whether anything that its author wrote looks at a case's answer."""
    if task.schema or task.checks or task.judged_intent:
        return True
    return task.expects_a_result
