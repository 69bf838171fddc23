"""This migration lets evolution count both sides: it adds the signals of earlier refusals."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from alembic import op
from sqlalchemy import Column, Connection, String, text

from pytest_genesis_eval._production.store.kept_record import FAST_PATH, answer_key
from pytest_genesis_eval._util.jsondata import digest, dump, same

revision = "0003"
down_revision = "0002"

_BATCH = "LIMIT 500"
_NEXT_SIGNALS = (
    "SELECT s.id, s.json FROM genesis_signals s "
    f'WHERE s."key" IS NOT NULL AND s.id > :after ORDER BY s.id {_BATCH}'
)
_NEXT_REVIEWED = (
    "SELECT r.id, r.user_key, d.json FROM genesis_records r "
    "JOIN genesis_documents d ON d.id = r.id WHERE r.source = 'production' "
    f"AND r.action IS NOT NULL AND r.id > :after AND d.id > :after ORDER BY r.id {_BATCH}"
)
_FILL_IN = text(
    "UPDATE genesis_signals SET kind = :kind, eval_id = :eval_id, timestamp = COALESCE("
    "(SELECT r.timestamp FROM genesis_records r WHERE r.id = :record), timestamp) WHERE id = :id"
)
_MOVE_SIGNAL = text('UPDATE genesis_signals SET "key" = :key WHERE id = :id')
_REMOVE_SIGNAL = text("DELETE FROM genesis_signals WHERE id = :id")
_ADD_SIGNAL = text(
    'INSERT INTO genesis_signals (id, "key", user_key, timestamp, json, kind, eval_id) '
    "VALUES (:id, :key, :user_key, :timestamp, :json, :kind, :evalId)"
)
_PROPOSALS = text("SELECT id, json FROM genesis_proposals")
_MOVE_PROPOSAL = text('UPDATE genesis_proposals SET "key" = :key, json = :json WHERE id = :id')


def upgrade() -> None:
    """Adds the columns that evidence is counted from, and the signals that it lacked."""
    op.add_column("genesis_signals", Column("kind", String(32)))
    op.add_column("genesis_signals", Column("eval_id", String(128)))

    connection = op.get_bind()
    for batch in _batches(connection, _NEXT_SIGNALS):
        rows = []
        for signal_id, document in batch:
            signal = json.loads(document)
            # PostgreSQL wants a parameter of its own for each of the two uses of the id.
            record = {"eval_id": signal["evalId"], "record": signal["evalId"]}
            rows.append({"id": signal_id, "kind": signal["kind"], **record})
        connection.execute(_FILL_IN, rows)

    proposals = {row.id: row.json for row in connection.execute(_PROPOSALS)}
    for batch in _batches(connection, _NEXT_REVIEWED):
        for _, user_key, document in batch:
            _count_review(connection, json.loads(document), user_key, proposals)

    op.create_index("ix_genesis_signals_eval_id", "genesis_signals", ["eval_id"])
    op.create_index("genesis_signals_by_key_and_time", "genesis_signals", ["key", "timestamp"])


def _batches(connection: Connection, query: str) -> Iterator[Sequence[Any]]:
    last_id = ""
    while batch := connection.execute(text(query), {"after": last_id}).all():
        yield batch
        last_id = batch[-1].id


def _count_review(
    connection: Connection, record: dict[str, Any], user_key: str | None, proposals: dict[str, str]
) -> None:
    """Files a reviewed record's signal, and its proposal, under the key of equal answers."""
    request_key = record.get("requestKey")
    if not request_key or not record["selfCorrection"]["finalSuccess"]:
        return
    answer = record["generatedConfig"]
    key = answer_key(request_key, record["currentConfig"], answer)
    old_key = digest(["fast_path_rule", request_key, answer])
    old_id = f"{old_key}:{record['id']}"
    if key != old_key and old_key in proposals:
        moved = dump(json.loads(proposals.pop(old_key)) | {"key": key})
        connection.execute(_MOVE_PROPOSAL, {"id": old_key, "key": key, "json": moved})

    kind = _kind_of_review(record)
    if kind == "accepted_answer" and record["model"] != FAST_PATH:
        if key != old_key:
            connection.execute(_MOVE_SIGNAL, {"id": old_id, "key": key})
        return

    connection.execute(_REMOVE_SIGNAL, {"id": old_id})  # of an acceptance that was later edited
    signal = {
        "id": f"{key}:{record['id']}",
        "timestamp": record["timestamp"],
        "key": key,
        "userId": record["context"]["userId"],
        "kind": kind,
        "evalId": record["id"],
    }
    connection.execute(_ADD_SIGNAL, signal | {"user_key": user_key, "json": dump(signal)})


def _kind_of_review(record: dict[str, Any]) -> str:
    if record["userAction"] == "reject":
        return "rejected_answer"
    final = record["finalConfig"]
    is_unchanged = final is None or same(final, record["generatedConfig"])
    if record["userAction"] == "accept" and is_unchanged:
        return "accepted_answer"
    return "edited_answer"
