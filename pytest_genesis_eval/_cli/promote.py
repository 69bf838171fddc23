"""`genesis-eval promote`."""

from argparse import Namespace

from .._base.files import shown
from .._production.promotion import write_promoted
from .._store.database import Database
from .._store.records import Records
from .suites import one_suite


def run(options: Namespace) -> int:
    suite = one_suite(options.suite)
    path = write_promoted(Records(Database(suite.root)).get(options.id), suite)
    print(f"Wrote {shown(path)}. Read it before you commit it: it holds what a user typed.")
    return 0
