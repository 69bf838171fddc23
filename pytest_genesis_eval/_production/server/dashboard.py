"""The page, and the private routes that feed it."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse, HTMLResponse, Response
from pydantic_core import to_json

from ..._gate.comparison import compare, worsenings
from ..._gate.run_info import CaseResult
from ..._gate.samples import answer_text
from ..._results.artifact import Artifact, SuiteResult
from ..._results.pages.outline import outline
from ..._results.pages.page import STATIC, dashboard_page
from ..._results.run_pairs import measured_in_both, pair_runs, pass_share, passes
from ..._util.errors import InputError
from ..._util.files import shown
from ..._util.jsondata import brief, shorten
from ..promotion import write_promoted
from ..service import Service
from ..store import labelling
from ..store.kept_record import Sent, Source
from ..store.records import UnknownId
from ..store.runs import RunShelf
from ..store.stats import by_day
from ..store.transfer import import_run


class _Promote(Sent):
    eval_id: str


def _json(data: Any) -> Response:
    """FastAPI's own encoding walks every value in Python, which takes seconds on a large run."""
    return Response(to_json(data), media_type="application/json")


def _side(case: CaseResult) -> dict[str, str]:
    typical = next(s for s in case.samples if s.passed == (case.status == "passed"))
    return {
        "status": case.status,
        "passes": passes(case),
        "answer": shorten(answer_text(typical), 400),
    }


def _side_by_side(old: SuiteResult, new: SuiteResult) -> dict[str, Any]:
    pairs, settings = pair_runs(old, new), new.basis.settings
    comparison = compare(pairs, settings)
    changes = [(pass_share(b) - pass_share(a), a, b) for a, b in measured_in_both(old, new)]
    return {
        "comparison": comparison,
        "worse": [
            f"{block.name} {block.reason}" for block in worsenings(pairs, comparison, settings)
        ],
        "cases": [
            {"id": b.id, "changed": bool(change), "old": _side(a), "new": _side(b)}
            for change, a, b in sorted(changes, key=lambda item: (not item[0], item[0]))
        ],
    }


def page_routes(*, needs_token: bool) -> APIRouter:
    """These hold no data, and so are open to all."""
    routes, page = APIRouter(include_in_schema=False), dashboard_page()
    routes.get("/")(lambda: HTMLResponse(page))
    routes.get("/genesis-client.js")(lambda: FileResponse(STATIC / "genesis-client.js"))
    routes.get("/access")(lambda: {"needsToken": needs_token})
    return routes


def run_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/api/dashboard", include_in_schema=False)
    shelf = RunShelf(service.root, service.database)

    @routes.get("/runs")
    def runs() -> Response:
        return _json(shelf.heads())

    @routes.get("/run")
    def one_run(run: str) -> Response:
        return _json(outline(shelf.run(run)))

    @routes.get("/history")
    def history(run: str, suite: int = 0) -> Response:
        return _json(shelf.history(run, suite))

    @routes.get("/case")
    def case(run: str, id: str, suite: int = 0) -> Response:
        own = shelf.suite(run, suite)
        if (found := next((one for one in own["cases"] if one["id"] == id), None)) is None:
            raise UnknownId(f"this run has no case {brief(id)}.")
        return _json(found | {"messages": [*own["preamble"], *found["messages"]]})

    @routes.get("/compare")
    def side_by_side(old: str, new: str, old_suite: int = 0, new_suite: int = 0) -> Response:
        sides = (shelf.suite(old, old_suite), shelf.suite(new, new_suite))
        return _json(_side_by_side(*map(SuiteResult.model_validate, sides)))

    @routes.post("/import")
    def import_latest() -> Response:
        if not (heads := shelf.heads()):
            raise InputError("there is no run yet. Run pytest on the suite.")
        return _json(
            import_run(service.records, Artifact.model_validate(shelf.run(heads[0]["run"])))
        )

    return routes


def record_routes(service: Service) -> APIRouter:
    routes = APIRouter(prefix="/api/dashboard", include_in_schema=False)
    models, database = service.answerer.experiment.default, service.database
    suite = models.suite

    @routes.get("/suite")
    def served() -> Response:
        return _json(
            {
                "path": suite.name,
                "preset": suite.settings.preset,
                "models": [*models.engines],
            }
        )

    @routes.get("/days")
    def days() -> Response:
        return _json(by_day(database))

    @routes.get("/queue")
    def queue(source: Source, skip: Annotated[int, Query(ge=0, lt=2**53)] = 0) -> Response:
        return _json(labelling.queue(database, source, skip))

    @routes.get("/agreement")
    def agreement(source: Source) -> Response:
        return _json(labelling.agreement(database, source, suite.settings.thresholds))

    @routes.post("/promote")
    def promote(sent: _Promote) -> Response:
        path = write_promoted(service.records.get(sent.eval_id), suite)
        return _json({"path": shown(path), "text": path.read_text("utf-8")})

    return routes
