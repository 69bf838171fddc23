"""These routes show what evolution has learnt, and let a person decide on it."""

from fastapi import APIRouter

from .._production.evolution.examples import Examples
from .._production.service import Service
from .._production.store.evolution_rows import (
    Config,
    ConfigChange,
    Overview,
    Proposal,
    Rule,
    SentSignal,
    Signal,
)
from .api import Done, IdInPath

_MOST_WAITING_SHOWN = 50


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


class EvolutionPage(Overview):
    """The dashboard shows the overview, and examples for the first proposals that wait."""

    examples: dict[str, Examples]


def evolution_page_routes(service: Service) -> APIRouter:
    """Builds the dashboard's private route."""
    routes = APIRouter(prefix="/api/dashboard/evolution", include_in_schema=False)

    @routes.get("")
    def page() -> EvolutionPage:
        """Gives all that the Evolution page shows."""
        service.learner.flush()
        overview = service.evolution.overview()
        waiting = [one for one in overview.proposals if one.status == "pending_review"]
        examples = service.evolution.examples(waiting[:_MOST_WAITING_SHOWN])
        return EvolutionPage(**dict(overview), examples=examples)

    return routes


def evolution_routes(service: Service) -> APIRouter:
    """Builds evolution's routes. Their functions' names and docstrings show in /openapi.json."""
    routes = APIRouter(prefix="/api/v1/master-agent/evolution")
    evolution = service.evolution

    @routes.get("")
    def overview() -> Overview:
        """Give the config, all proposals and rules, and the latest signals and steps."""
        service.learner.flush()
        return evolution.overview()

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
