"""These routes feed the dashboard's playground. They are no part of the public API."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from fastapi import APIRouter, Request

from .._production.service import Service
from .._production.store.finding import Outcome
from .._production.store.kept_record import Generate, KeptRecord, Sent
from .._records.record import Record
from .._util.errors import InputError
from .._util.files import shown
from .._util.secrets import redact

Json = dict[str, Any]
# The form has controls of its own for these names, or else the suite fills them in.
_NAMES_THAT_ARE_NO_VARS = {"prompt", "currentConfig", "schema", "vars"}
_NAMES_OF_A_CORRECTION = {"report", "errors", "reply", "attempt"}


class _Edit(Sent):
    """The page sends this to learn whether a person's edit of a draft is valid."""

    eval_id: str
    config: Any


def _errors_of(record: Record) -> list[Json]:
    """Gives what makes the record's last answer invalid."""
    errors = record.self_correction.history[-1].validation_result.errors
    return [{"path": error.path, "message": error.message} for error in errors]


def _validity_of(record: Record) -> Outcome:
    """Says whether the record's last answer is valid. Where no schema checked it, nobody knows."""
    if not record.self_correction.final_success:
        return "invalid"
    return "valid" if record.auto_eval.correctness else "unchecked"


async def _while_caller_waits(
    connection: Request, work: Coroutine[Any, Any, KeptRecord]
) -> KeptRecord:
    """Does the work, but cancels it if the caller hangs up."""
    working = asyncio.create_task(work)
    # The body has been read, so the only message that can still come is the end of the connection.
    hanging_up = asyncio.ensure_future(connection.receive())
    await asyncio.wait([working, hanging_up], return_when=asyncio.FIRST_COMPLETED)
    hanging_up.cancel()
    if working.cancel():
        await asyncio.wait([working])
        raise InputError("The request was cancelled.")
    return working.result()


def playground_routes(service: Service) -> APIRouter:
    """Builds the routes that describe the suite as it now is, answer with it, and check edits."""
    routes = APIRouter(prefix="/api/dashboard/playground", include_in_schema=False)
    playground = service.open_playground()

    @routes.get("")
    async def describe() -> Json:
        """Says what the form needs, which files were edited, and whether an edit is broken."""
        models = service.answerer.experiment.default
        problem = None
        try:
            async with playground.answerer() as answerer:
                models = answerer.experiment.default
        except InputError as error:
            problem = redact(str(error))
        suite = models.suite
        variables = suite.prompts.variables - _NAMES_THAT_ARE_NO_VARS
        if suite.settings.prompt.correction:
            variables -= _NAMES_OF_A_CORRECTION
        return {
            "preset": suite.settings.preset,
            "models": list(models.engines),
            "variables": sorted(variables),
            "editedFiles": [shown(path) for path in playground.edited_files()],
            "editedCode": [shown(path) for path in playground.code.edited()],
            "problem": problem,
        }

    @routes.post("/generate")
    async def generate(request: Generate, connection: Request) -> Json:
        """Answers a request, and says who answered and why the draft is invalid if it is."""
        async with playground.answerer() as answerer:
            record = await _while_caller_waits(connection, answerer.generate(request))
        if record.error:
            return {"evalId": record.id, "error": record.error.message}
        return {
            "evalId": record.id,
            "config": record.generated_config,
            "reply": record.self_correction.history[-1].reply,
            "success": record.self_correction.final_success,
            "validity": _validity_of(record),
            "errors": _errors_of(record),
            "model": record.model,
            "variant": record.variant,
        }

    @routes.post("/check")
    async def check(edit: _Edit) -> list[Json]:
        """Validates an edit as if the model had given it. Nothing is saved."""
        record = await service.database.off_loop(service.records.get, edit.eval_id)
        async with playground.answerer() as answerer:
            scored = await answerer.scored(record, edit.config)
        if scored.error:
            raise InputError(f"The edit could not be checked. {scored.error.message}")
        return _errors_of(scored)

    return routes
