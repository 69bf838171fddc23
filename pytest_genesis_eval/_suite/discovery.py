"""Decides which of a suite's files hold cases, and warns of those that seem to but are not read."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .._util.errors import InputError, some_of
from .._util.files import shown
from .case import Case
from .case_files import WrittenCase, read_cases
from .functions import file_in_id, function_files
from .layout import CASE_SUFFIXES, INCLUDED_SUFFIXES, SETTINGS_FILE, TABLE_SUFFIXES, candidate_files
from .written_suite import WrittenSuite

_OTHER_FORMAT = re.compile(
    r".*\.(jsonc|json5|jsonlines|tab|ldjson|xls|xlsm|xlsb|ods|numbers|parquet"
    r"|(json|jsonl|ndjson|ya?ml|csv|tsv)(\.txt|\.gz|\.zip|\s+))",
    re.IGNORECASE,
)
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
    is_a_list = len(cases) > 1 and path.suffix.lower() not in TABLE_SUFFIXES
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
