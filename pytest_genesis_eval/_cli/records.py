"""`genesis-eval records`."""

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
    store = Records(Database(project_root(Path.cwd())))
    if options.action == "import":
        new, read, problems = import_paths(store, options.paths)
        print(f"Imported {plural(new, 'record')}; {read - new:,} were there already.")
        if problems:
            raise InputError(f"these were not imported:\n{first_problems(problems)}")
    elif options.action == "export":
        chosen = store.every(Filters(start_time=options.since, source=options.source))
        try:
            print(f"Wrote {plural(export(chosen, options.path), 'record')} to {options.path}.")
        except OSError as error:
            raise InputError(f"cannot write {options.path}: {error.strerror}.") from None
    elif options.older_than is None and not options.user:
        raise InputError("say which records: --older-than, --user, or both.")
    else:
        count = store.delete(before=options.older_than, user_id=options.user)
        print(f"Deleted {plural(count, 'record')}.")
    store.database.close()
    return 0
