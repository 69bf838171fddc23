"""Measures a judge against labelled answers."""

import asyncio
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from .._checks.judge import PAIR_RUBRIC, Judge, UnclearJudge, read_choice
from .._models.recording_files import CallId
from .._util.errors import InputError, suggest
from .._util.files import read_json_lines, shown
from .._util.formats import validated
from .._util.jsondata import digest
from .engine import Engine


class Labelled(BaseModel):
    input: str
    output: Any
    label: bool
    rubric: str | None = None


class _Said(BaseModel):
    reply: str


class _BothOrders(BaseModel):
    in_order: _Said
    swapped: _Said


class LabelledPair(BaseModel):
    input: str
    output_1: str
    output_2: str
    label: Literal[1, 2, "1", "2"]
    rubric: str | None = None
    judges: dict[str, _BothOrders] = {}


Row = Labelled | LabelledPair
Rulings = tuple[int | None, ...]
"""An answer's pass or fail; or a pair's winner in order, and swapped. None: no clear verdict."""


def read_rows(path: Path) -> list[Row]:
    lines = read_json_lines(path)
    if not lines:
        raise InputError(f"{shown(path)} is empty. It needs a labelled answer on each line.")
    pairs = isinstance(lines[0][1], dict) and "output_1" in lines[0][1]
    form: type[Row] = LabelledPair if pairs else Labelled
    return [validated(form, data, f"{shown(path)}:{line}") for line, data in lines]


def _winners(in_order: str | None, swapped: str | None) -> Rulings:
    return {"a": 1, "b": 2}.get(in_order or ""), {"a": 2, "b": 1}.get(swapped or "")


def stored_verdicts(row: Row, name: str) -> Rulings:
    judges = row.judges if isinstance(row, LabelledPair) else {}
    if name not in judges:
        raise InputError(f"a row has no replies of {name!r}. {suggest(name, judges)}")
    return _winners(
        read_choice(judges[name].in_order.reply), read_choice(judges[name].swapped.reply)
    )


async def _or_none(work: Coroutine[Any, Any, Any], pick: Callable[[Any], Any] = str) -> Any:
    try:
        return pick(await work)
    except UnclearJudge:
        return None


async def _verdicts(judge: Judge, row: Row, rubric: str | None) -> Rulings:
    rubric = row.rubric or rubric
    if isinstance(row, LabelledPair):
        orders = ((row.output_1, row.output_2), (row.output_2, row.output_1))
        return _winners(
            *[await _or_none(judge.choose(rubric or PAIR_RUBRIC, row.input, *o)) for o in orders]
        )
    assert rubric
    data = {"messages": [{"role": "user", "content": row.input}], "answer": row.output}
    return (await _or_none(judge.rule(rubric, data), lambda ruling: ruling.passed),)


async def judged_verdicts(engine: Engine, rows: list[Row], rubric: str | None) -> list[Rulings]:
    if not rubric and any(isinstance(row, Labelled) and not row.rubric for row in rows):
        raise InputError("a row has no rubric. Give each row one, or use --rubric.")
    places = (CallId(f"judge-check-{digest(row.input, 8)}", 1, 1) for row in rows)
    try:
        return await asyncio.gather(
            *(_verdicts(engine.judge(p, []), r, rubric) for p, r in zip(places, rows, strict=True))
        )
    finally:
        await engine.close()
