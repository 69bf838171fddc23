"""The connection: which database, its migrations, and transactions that lose no update."""

import asyncio
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, inspect, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError

from ..._util.errors import InputError, NoMeasurement
from ..._util.files import state_folder
from ..._util.secrets import hide, learn_environment, redact
from .migrations import HEAD, VERSION_TABLE

T = TypeVar("T")
_BUSY_SECONDS = 60
_MIGRATION_LOCK = 0x67656E65
_migrating = threading.Lock()  # Alembic keeps its context in a module


class StoreFailure(NoMeasurement):
    pass


def _url(written: str | None, root: Path) -> URL:
    if not (written := written or os.environ.get("GENESIS_DATABASE_URL", "").strip()):
        return URL.create("sqlite", database=str(state_folder(root) / "genesis.db"))
    try:
        url = make_url(written)
    except (ArgumentError, ValueError):
        url = URL.create("unreadable")
    hide(url.password or "")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError("the database URL must be postgresql://USER@HOST/NAME or sqlite:///PATH.")


def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # we say BEGIN ourselves
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # this pragma does not wait for a lock
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA secure_delete = ON")


class Database:
    def __init__(self, root: Path, url: str | None = None) -> None:
        learn_environment()
        self._url = _url(url, root)
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        waits = {"timeout": _BUSY_SECONDS} if self.is_sqlite else {"connect_timeout": 10}
        self._engine = create_engine(
            self._url,
            connect_args=waits,
            hide_parameters=True,
            max_overflow=40,
            pool_pre_ping=not self.is_sqlite,
        )
        # SQLite's own wait for the lock polls, which is slow among our threads.
        self._writer = threading.Lock() if self.is_sqlite else nullcontext()
        # SQLite has one writer, and more threads would only fight for the interpreter.
        self._threads = ThreadPoolExecutor(1 if self.is_sqlite else 16, "genesis-store")
        if self.is_sqlite:
            event.listen(self._engine, "connect", _prepare_sqlite)
        with self.reading() as connection:
            current = self._version(connection)
        if current != HEAD:
            self._migrate()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if begin:
                    connection.exec_driver_sql(begin)
                yield connection
        except DBAPIError as error:
            place = self._url.set(query={}).render_as_string(hide_password=True)
            message = f"The database {place} failed: {error.orig}\nCheck GENESIS_DATABASE_URL."
            raise StoreFailure(redact(message), retryable=True) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Its queries all see one state."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(begin) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """What is read to be changed must be read `with_for_update`."""
        with self._writer, self._transaction("BEGIN IMMEDIATE" * self.is_sqlite) as connection:
            yield connection

    async def off_loop(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self._threads.submit(work, *arguments))

    def insert_new(self, table: Table) -> Insert:
        """An insert that passes over rows that are there already."""
        return _insert_new(table, self.is_sqlite)

    def close(self) -> None:
        self._engine.dispose()

    def _version(self, connection: Connection) -> str | None:
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        version: str | None = connection.exec_driver_sql(f"SELECT * FROM {VERSION_TABLE}").scalar()
        if version and version > HEAD:
            raise InputError(
                f"the database has version {version}, from a newer pytest-genesis-eval; this one "
                f"reads up to {HEAD}. Upgrade the package."
            )
        return version

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        with _migrating, self.writing() as connection:
            if not self.is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", f"{__package__}:migrations")
            command.upgrade(config, HEAD)


@cache
def _insert_new(table: Table, is_sqlite: bool) -> Insert:
    return (
        sqlite.insert(table) if is_sqlite else postgresql.insert(table)
    ).on_conflict_do_nothing()
