"""The application: its public routes, and the status and sentence for each failure.

The names and docstrings of the routes' functions show in /openapi.json.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Annotated, Any

import fastapi
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from .._dashboard.routes import dashboard_routes
from .._production.evolution.decisions import WrongState
from .._production.reviews import with_action, with_event, with_scores
from .._production.service import Service
from .._production.store.database import StoreFailure
from .._production.store.kept_record import (
    Filters,
    Generate,
    KeptRecord,
    Query,
    Scores,
    SentEvent,
    UserAction,
)
from .._production.store.ledger import (
    Config,
    ConfigChange,
    Overview,
    Proposal,
    Rule,
    SentSignal,
    Signal,
)
from .._production.store.records import UnknownId
from .._util.errors import InputError
from .._util.formats import Stored, problem_text
from .._util.secrets import redact
from .guard import Guard, Tokens

IdInPath = Annotated[str, fastapi.Path(alias="id")]
"""A parameter of this type takes the `{id}` of its route's path."""


def _invalid_field_text(error: RequestValidationError) -> str:
    """Names the first field of a request that is wrong, and says what is wrong with it."""
    problem = error.errors()[0]
    # The location starts with the part of the request, such as the body or the query.
    field_path = [str(part) for part in problem["loc"][1:]]
    field = ".".join(field_path) or "the body"
    text = f"{field}: {problem_text(problem)}"
    # FastAPI leaves a body as bytes unless its content type is JSON.
    if isinstance(problem.get("input"), bytes):
        text += " Send it as application/json."
    return text


def _status_of(error: Exception) -> int:
    if isinstance(error, UnknownId):
        return 404
    if isinstance(error, WrongState):
        return 409
    if isinstance(error, StoreFailure):
        return 503
    return 422  # any other bad input


async def _explain(_request: Request, error: Exception) -> JSONResponse:
    text = _invalid_field_text(error) if isinstance(error, RequestValidationError) else str(error)
    return JSONResponse({"error": redact(text)}, status_code=_status_of(error))


def create_app(service: Service, tokens: Tokens, editor_origins: Sequence[str] = ()) -> FastAPI:
    """Builds the application around a service, which it closes when it shuts down."""

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        await service.close()

    # FastAPI's own documentation pages load from a CDN.
    app = FastAPI(
        title="genesis-eval",
        version="1",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    for kind in (RequestValidationError, InputError, StoreFailure):
        app.add_exception_handler(kind, _explain)

    app.include_router(api_routes(service))
    app.include_router(evolution_routes(service))
    app.include_router(dashboard_routes(service, needs_token=bool(tokens.full)))

    app.add_middleware(Guard, tokens=tokens, editor_origins=editor_origins)
    return app


class Generated(Stored):
    """This is the answer to a request, with the id of the record that keeps it."""

    eval_id: str
    config: Any
    success: bool
    """This says whether the answer is valid."""
    conversation_id: str | None


class Page(Stored):
    """A page holds some of the records that a query chose, and says how many it chose in all."""

    records: list[KeptRecord]
    total: int


class Done(Stored):
    """The server did what was asked."""

    ok: bool = True


class Configured(Done):
    """The config was changed, and is now this one."""

    config: Config
    message: str | None = None
    """This says what auto-apply does with the proposals that were waiting."""


class Reported(Done):
    """This signal was stored."""

    signal: Signal


class Decided(Done):
    """This proposal was approved or rejected."""

    proposal: Proposal


class Reverted(Done):
    """This rule was ended."""

    rule: Rule


def api_routes(service: Service) -> fastapi.APIRouter:
    """Builds the routes that answer an editor's requests, take its reports, and read records."""
    routes = fastapi.APIRouter(prefix="/api")

    @routes.post("/ai/generate", response_model=Generated)
    async def generate(request: Generate) -> Generated | JSONResponse:
        """Answer a request with the suite's prompt and model, and record it."""
        record = await service.answerer.generate(request)
        if record.error:
            failure = {"error": record.error.message, "evalId": record.id, "success": False}
            return JSONResponse(failure, status_code=502)
        return Generated(
            eval_id=record.id,
            config=record.generated_config,
            success=record.self_correction.final_success,
            conversation_id=record.context.conversation_id,
        )

    @routes.post("/eval/user-action")
    def user_action(sent: UserAction) -> Done:
        """Say what the user did with a draft."""
        service.review(sent.eval_id, with_action(sent))
        return Done()

    @routes.post("/eval/events")
    def event(sent: SentEvent) -> Done:
        """Report an event; accepting or rejecting also sets the action, if none is known."""
        service.review(sent.eval_id, with_event(sent))
        return Done()

    @routes.get("/eval/records", response_model=Page)
    def records(query: Annotated[Query, fastapi.Query()]) -> JSONResponse:
        """Find records, newest first."""
        found, total = service.records.query(query)
        return JSONResponse({"records": found, "total": total})

    @routes.get("/eval/records/{id}")
    def record(record_id: IdInPath) -> KeptRecord:
        """Read one record."""
        return service.records.get(record_id)

    @routes.post("/eval/records/{id}/human-eval")
    def human_eval(record_id: IdInPath, sent: Scores) -> Done:
        """Add a person's three scores, from 1 to 5."""
        service.records.update(record_id, with_scores(sent))
        return Done()

    @routes.get("/eval/stats")
    def stats(filters: Annotated[Filters, fastapi.Query()]) -> dict[str, Any]:
        """Give every metric of the records that the filters choose."""
        return service.stats(filters)

    return routes


def evolution_routes(service: Service) -> fastapi.APIRouter:
    """Builds the routes that show what evolution has learnt, and let a person decide on it."""
    routes = fastapi.APIRouter(prefix="/api/v1/master-agent/evolution")
    evolution = service.evolution

    @routes.get("")
    def overview() -> Overview:
        """Give the config, all proposals and rules, and the latest signals and steps."""
        return service.learner.overview()

    @routes.post("/config")
    def configure(change: ConfigChange) -> Configured:
        """Say whether rules may apply by themselves."""
        config, message = service.learner.configure(change)
        return Configured(config=config, message=message)

    @routes.post("/signals")
    def report(sent: SentSignal) -> Reported:
        """Report a signal that the application has seen for itself."""
        return Reported(signal=service.learner.report(sent))

    @routes.post("/proposals/{id}/approve")
    def approve(proposal_id: IdInPath) -> Decided:
        """Make a proposal a rule, which has the same id."""
        return Decided(proposal=evolution.decide(proposal_id, approve=True))

    @routes.post("/proposals/{id}/reject")
    def reject(proposal_id: IdInPath) -> Decided:
        """Turn a proposal down for good."""
        return Decided(proposal=evolution.decide(proposal_id, approve=False))

    @routes.post("/rules/{id}/revert")
    def revert(rule_id: IdInPath) -> Reverted:
        """End a rule."""
        return Reverted(rule=evolution.revert(rule_id))

    return routes
