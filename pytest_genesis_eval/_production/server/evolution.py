"""Evolution's routes."""

from fastapi import APIRouter

from ..service import Service
from ..store.evolution_rows import Config, ConfigChange, Overview, Proposal, Rule
from .api import Done


class Configured(Done):
    config: Config


class Decided(Done):
    proposal: Proposal


class Reverted(Done):
    rule: Rule


def evolution_routes(service: Service) -> APIRouter:
    routes, evolution = APIRouter(prefix="/api/v1/master-agent/evolution"), service.evolution

    @routes.get("")
    def overview() -> Overview:
        """The config, all proposals and rules, and the latest signals and steps."""
        service.learner.flush()
        return evolution.overview()

    @routes.post("/config")
    def configure(change: ConfigChange) -> Configured:
        """Say whether rules may apply by themselves."""
        service.learner.flush()  # what came before belongs under the old mode
        return Configured(config=evolution.configure(change))

    @routes.post("/proposals/{id}/approve")
    def approve(id: str) -> Decided:
        """Make a proposal a rule, which has the same id."""
        return Decided(proposal=evolution.decide(id, approve=True))

    @routes.post("/proposals/{id}/reject")
    def reject(id: str) -> Decided:
        """Turn a proposal down for good."""
        return Decided(proposal=evolution.decide(id, approve=False))

    @routes.post("/rules/{id}/revert")
    def revert(id: str) -> Reverted:
        """End a rule."""
        return Reverted(rule=evolution.revert(id))

    return routes
