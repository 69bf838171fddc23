"""These routes show what evolution has learnt, and let a person decide on it."""

from fastapi import APIRouter

from ..service import Service
from ..store.evolution_rows import Config, ConfigChange, Overview, Proposal, Rule
from .api import Done, IdInPath


class Configured(Done):
    """The config was changed, and is now this one."""

    config: Config


class Decided(Done):
    """This proposal was approved or rejected."""

    proposal: Proposal


class Reverted(Done):
    """This rule was ended."""

    rule: Rule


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
        service.learner.flush()  # what came before belongs under the old mode
        return Configured(config=evolution.configure(change))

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
