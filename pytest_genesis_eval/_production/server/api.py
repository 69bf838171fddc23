"""The routes for an editor, and for reading records."""

from typing import Annotated, Any

import fastapi
from fastapi.responses import JSONResponse

from ..._util.formats import Stored
from ..reviews import with_action, with_event, with_scores
from ..service import Service
from ..store.kept_record import Filters, Generate, KeptRecord, Query, Scores, SentEvent, UserAction


class Generated(Stored):
    eval_id: str
    config: Any
    success: bool
    """Whether the answer is valid."""
    conversation_id: str | None


class Page(Stored):
    records: list[KeptRecord]
    total: int


class Done(Stored):
    ok: bool = True


def api_routes(service: Service) -> fastapi.APIRouter:
    routes = fastapi.APIRouter(prefix="/api")

    @routes.post("/ai/generate", response_model=Generated)
    async def generate(request: Generate) -> Generated | JSONResponse:
        """Answer a request with the suite's prompt and model, and record it."""
        record = await service.answerer.generate(request)
        if record.error:
            return JSONResponse(
                {"error": record.error.message, "evalId": record.id, "success": False}, 502
            )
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
        return JSONResponse(service.records.query(query))

    @routes.get("/eval/records/{id}")
    def record(id: str) -> KeptRecord:
        """One record."""
        return service.records.get(id)

    @routes.post("/eval/records/{id}/human-eval")
    def human_eval(id: str, sent: Scores) -> Done:
        """Add a person's three scores, from 1 to 5."""
        service.records.update(id, with_scores(sent))
        return Done()

    @routes.get("/eval/stats")
    def stats(filters: Annotated[Filters, fastapi.Query()]) -> dict[str, Any]:
        """Every metric of the records that the filters choose."""
        return service.stats(filters)

    return routes
