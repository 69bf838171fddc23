"""`genesis-eval promote` turns a stored record into a case file."""

from argparse import Namespace

from .._production.promotion import write_promoted
from .._production.store.database import Database
from .._production.store.records import Records
from .._util.files import shown
from .suites import one_suite


def run(options: Namespace) -> int:
    """Writes the record's case into the suite, and gives the exit status."""
    suite = one_suite(options.suite)
    record = Records(Database(suite.root)).get(options.id)
    promoted = write_promoted(record, suite)
    path = shown(promoted.path)
    print(f"Wrote {path}. Read it before you commit it: it holds what a user typed.")
    if promoted.is_skipped:
        print("The case is skipped, so it tests nothing yet.")
    for note in promoted.notes:
        print(note)
    return 0
