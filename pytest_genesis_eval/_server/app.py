"""The application gathers the routes, and turns each failure into a status and a sentence."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from .._dashboard.routes import dashboard_routes
from .._production.evolution.decisions import WrongState
from .._production.service import Service
from .._production.store.database import StoreFailure
from .._production.store.records import UnknownId
from .._util.errors import InputError
from .._util.formats import problem_text
from .._util.secrets import redact
from .api import api_routes, evolution_routes
from .guard import Guard, Tokens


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
