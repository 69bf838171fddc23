"""Looks at which of the project's modules a suite's code imports."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path

from .._models.input_hashes import file_hash, matching_files
from .._models.settings import WithDependencies
from .._util.errors import InputError, some_of
from .._util.files import shown
from .._util.source_code import imported_files
from .._util.usercode import source_file
from .layout import named_path
from .written_suite import WrittenSuite


def unlisted_dependencies(suite: WrittenSuite) -> Iterator[str]:
    """Yields a warning for each model whose `depends_on` misses a file that its code imports."""
    for table, model in (("model", suite.settings.model), ("judge", suite.settings.judge)):
        if not isinstance(model, WithDependencies) or not model.depends_on or model.records_calls:
            continue
        folders = suite.code_folders
        names = [
            name for pattern in model.depends_on for name in matching_files(pattern, suite.folder)
        ]
        listed = {named_path(suite.folder, name) for name in names}
        listed |= {source_file(name, folders) or Path() for name in model.code_names()}
        imported = set(_imports_of(model.code_names(), folders).values())
        missed = sorted(shown(path) for path in imported - listed if path.read_bytes().strip())
        if missed:
            yield (
                f"{table}.target imports {some_of(missed)}, which "
                f"{table}.depends_on does not list. A change there would replay old answers."
            )


def _imports_of(code_names: Sequence[str], folders: Sequence[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for module in {name.partition(":")[0] for name in code_names}:
        found |= imported_files(module, folders)
    return found


def _code_names(suite: WrittenSuite) -> list[str]:
    return [*suite.settings.model.code_names(), *suite.sources.code.names_hashed]


def check_no_shared_names(suites: Sequence[WrittenSuite]) -> None:
    """Raises InputError if one suite's code could get another suite's module in place of its own.

    Python keeps one module of each name. Only those that a setting names are kept apart by us.
    """
    with_code = [suite for suite in suites if _code_names(suite)]
    if len({suite.folder for suite in with_code}) < 2:
        return
    imports = {one: _imports_of(_code_names(one), (one.folder, one.root)) for one in with_code}
    for suite, other in permutations(with_code, 2):
        named = {name.partition(":")[0] for name in _code_names(suite)}
        for name, own in imports[suite].items():
            is_package_of_named = any(module.startswith(f"{name}.") for module in named)
            namesake = source_file(name, (other.folder, other.root))
            if namesake and not is_package_of_named and file_hash(namesake) != file_hash(own):
                raise InputError(
                    f"{shown(own)} and {shown(namesake)} are both the module {name!r}, so "
                    f"{suite.name} could run the wrong one. Rename one, or run the suites apart."
                )
