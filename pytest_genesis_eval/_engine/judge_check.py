"""Measures a judge against labelled answers."""

import asyncio
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from .._checks.judge import PAIR_RUBRIC, Judge, UnclearJudge, read_choice
from .._models.call import CallId
from .._util.errors import InputError, suggest
from .._util.files import read_json_lines, shown
from .._util.formats import validated
from .._util.jsondata import digest
from .engine import Engine


class Labelled(BaseModel):
    """One answer, with the label that says whether it is good."""

    input: str
    output: Any
    label: bool
    rubric: str | None = None


class _StoredReply(BaseModel):
    reply: str


class _BothOrders(BaseModel):
    in_order: _StoredReply
    swapped: _StoredReply


class LabelledPair(BaseModel):
    """Two answers, with the label that says which is better."""

    input: str
    output_1: str
    output_2: str
    label: Literal[1, 2, "1", "2"]
    rubric: str | None = None
    judges: dict[str, _BothOrders] = {}
    """Replies that judges gave earlier, by the judge's name."""


Row = Labelled | LabelledPair
Rulings = tuple[int | None, ...]
"""An answer's pass or fail; or a pair's winner in order, and swapped. None is an unclear reply."""


def read_rows(path: Path) -> list[Row]:
    """The rows of a JSON Lines file, whose first line says whether they are answers or pairs."""
    lines = read_json_lines(path)
    if not lines:
        raise InputError(f"{shown(path)} is empty. It needs a labelled answer on each line.")
    _, first = lines[0]
    holds_pairs = isinstance(first, dict) and "output_1" in first
    row_type: type[Row] = LabelledPair if holds_pairs else Labelled
    return [validated(row_type, data, f"{shown(path)}:{line}") for line, data in lines]


def _winners(letter_in_order: str | None, letter_swapped: str | None) -> Rulings:
    in_order = {"a": 1, "b": 2}.get(letter_in_order or "")
    swapped = {"a": 2, "b": 1}.get(letter_swapped or "")
    return in_order, swapped


def stored_rulings(row: Row, name: str) -> Rulings:
    """What the judge of this name said of the row, from the replies that the row holds."""
    judges = row.judges if isinstance(row, LabelledPair) else {}
    if name not in judges:
        raise InputError(f"a row has no replies of {name!r}. {suggest(name, judges)}")
    replies = judges[name]
    return _winners(read_choice(replies.in_order.reply), read_choice(replies.swapped.reply))


async def _judge_pair(judge: Judge, row: LabelledPair, rubric: str) -> Rulings:
    async def choice(first: str, second: str) -> str | None:
        try:
            return await judge.choose(rubric, row.input, first, second)
        except UnclearJudge:
            return None

    in_order = await choice(row.output_1, row.output_2)
    swapped = await choice(row.output_2, row.output_1)
    return _winners(in_order, swapped)


async def _judge_answer(judge: Judge, row: Labelled, rubric: str) -> Rulings:
    document = {"messages": [{"role": "user", "content": row.input}], "answer": row.output}
    try:
        ruling = await judge.rule(rubric, document)
    except UnclearJudge:
        return (None,)
    return (ruling.passed,)


async def _judge_row(engine: Engine, row: Row, default_rubric: str | None) -> Rulings:
    judge = engine.judge(CallId(f"judge-check-{digest(row.input, 8)}", 1), [])
    rubric = row.rubric or default_rubric
    if isinstance(row, LabelledPair):
        return await _judge_pair(judge, row, rubric or PAIR_RUBRIC)
    assert rubric
    return await _judge_answer(judge, row, rubric)


async def judged_rulings(engine: Engine, rows: list[Row], rubric: str | None) -> list[Rulings]:
    """Asks the engine's judge about every row, and then closes the engine."""
    if not rubric and any(isinstance(row, Labelled) and not row.rubric for row in rows):
        raise InputError("a row has no rubric. Give each row one, or use --rubric.")
    try:
        return await asyncio.gather(*(_judge_row(engine, row, rubric) for row in rows))
    finally:
        await engine.close()
