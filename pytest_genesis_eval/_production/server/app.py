"""The application: its routes, and each failure as a status and a sentence."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from ..._util.errors import InputError
from ..._util.formats import problem_text
from ..._util.secrets import redact
from ..evolution.engine import WrongState
from ..service import Service
from ..store.database import StoreFailure
from ..store.records import UnknownId
from .api import api_routes
from .dashboard import page_routes, record_routes, run_routes
from .evolution import evolution_routes
from .guard import Guard, Tokens

_STATUSES = {UnknownId: 404, WrongState: 409, InputError: 422, StoreFailure: 503}


async def _explain(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"][1:])) or "the body"
        hint = " Send it as application/json." * isinstance(problem.get("input"), bytes)
        return JSONResponse({"error": redact(f"{field}: {problem_text(problem)}{hint}")}, 422)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"error": redact(str(error))}, status)


def create_app(service: Service, tokens: Tokens) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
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
    app.include_router(page_routes(needs_token=bool(tokens.full)))
    app.include_router(run_routes(service))
    app.include_router(record_routes(service))
    app.add_middleware(Guard, tokens=tokens)
    return app
