"""`genesis-eval promote`."""

from argparse import Namespace

from .._production.promotion import write_promoted
from .._production.store.database import Database
from .._production.store.records import Records
from .._util.files import shown
from .suites import one_suite


def run(options: Namespace) -> int:
    suite = one_suite(options.suite)
    path = write_promoted(Records(Database(suite.root)).get(options.id), suite)
    print(f"Wrote {shown(path)}. Read it before you commit it: it holds what a user typed.")
    return 0
