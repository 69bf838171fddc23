"""`genesis-eval records` imports, exports and deletes stored records."""

from argparse import Namespace
from pathlib import Path

from .._production.store.database import Database
from .._production.store.kept_record import Filters
from .._production.store.records import Records
from .._production.store.transfer import export, import_paths
from .._results.text.parts import plural
from .._suite.case_files import first_problems
from .._suite.layout import project_root
from .._util.errors import InputError


def run(options: Namespace) -> int:
    """Does the chosen action on the current project's store, and gives the exit status."""
    database = Database(project_root(Path.cwd()))
    store = Records(database)
    if options.action == "import":
        _import(store, options.paths)
    elif options.action == "export":
        filters = Filters(start_time=options.since, source=options.source)
        _export(store, filters, options.path)
    else:
        _delete(store, before=options.older_than, user_id=options.user)
    database.close()
    return 0


def _import(store: Records, paths: list[Path]) -> None:
    report = import_paths(store, paths)
    already_there = report.read - report.new
    print(f"Imported {plural(report.new, 'record')}; {already_there:,} were there already.")
    if report.problems:
        raise InputError(f"these were not imported:\n{first_problems(report.problems)}")


def _export(store: Records, filters: Filters, path: Path) -> None:
    try:
        count = export(store.every(filters), path)
        print(f"Wrote {plural(count, 'record')} to {path}.")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None


def _delete(store: Records, *, before: int | None, user_id: str | None) -> None:
    if before is None and not user_id:
        raise InputError("say which records: --older-than, --user, or both.")
    count = store.delete(before=before, user_id=user_id)
    print(f"Deleted {plural(count, 'record')}.")
